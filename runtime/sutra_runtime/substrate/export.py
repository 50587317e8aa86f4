"""Exporting a model to ONNX, and checking that the export gives the same vectors."""

import json
import warnings
from pathlib import Path

import numpy as np

from sutra_runtime.core import host
from sutra_runtime.core.arrays import lengths
from sutra_runtime.substrate import on_onnx
from sutra_runtime.substrate.names import calibration_texts
from sutra_runtime.substrate.on_torch import OnTokens

_TOLERANCE = 1e-5  # in any component, as a share of the vector's length
_ODD = (
    "a",
    "\u200b",
    "  two   spaces\tand\na line  ",
    "İstanbul, São Paulo, STRASSE, straße, \ufb01n",
    "猫と犬 สวัสดี كتاب 😀🔥",
    "[CLS] [SEP] [MASK] <s> </s> <pad> <|endoftext|>",
    "x" * 300,
    "3.14159e-07 $1,299.00 a_b@c.org \0",
)


def export(encoder: OnTokens, folder: Path) -> None:
    """Write `on_onnx.FILES`. It raises, with any type, if the model does not export or agree."""
    on_onnx.runtime()
    _write_graph(encoder, folder / on_onnx.GRAPH)
    encoder.model.tokenizer.backend_tokenizer.save(str(folder / on_onnx.TOKENIZER), pretty=False)
    settings = {
        "window": encoder.window,
        "is_normalised": encoder.is_normalised,
        "prompt": encoder.tokens.prompt,
        "unknown": encoder.tokens.unknown,
    }
    (folder / on_onnx.SETTINGS).write_text(json.dumps(settings))
    _check(encoder, on_onnx.OnOnnx(folder))


def _write_graph(encoder: OnTokens, path: Path) -> None:
    import torch

    class Pooled(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.stages = encoder.model

        def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> object:
            return encoder.pooled(ids, mask)

    with host.running_a_model(), host.quiet(), warnings.catch_warnings(action="ignore"):
        mask = torch.ones(3, 7, dtype=torch.int64).tril(4)
        axes = dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)
        torch.onnx.export(
            Pooled().eval(),
            (mask * 5, mask),
            path,
            input_names=["ids", "mask"],
            dynamic_shapes=(axes, axes),
            dynamo=True,
            external_data=True,
            verbose=False,
        )


def _check(original: OnTokens, exported: on_onnx.OnOnnx) -> None:
    texts, words = [*calibration_texts(), *_ODD], " ".join(calibration_texts()).split()
    texts.append(" ".join((words * 64)[: original.window + 9]))
    if original.pieces(texts) != exported.pieces(texts):
        raise ValueError("its tokens differ")
    # One fills the window, and others are padded. A graph may have fixed a size that it saw.
    ((full, _),) = original.tokens.pieces(texts[-1:], truncate=True)
    pieces = [piece for cut, _ in original.pieces(texts[:-1]) for piece in cut]
    for some in (pieces, full, pieces[-1:]):
        theirs = original.run(some)
        if not (
            np.abs(exported.run(some) - theirs).max(axis=1) <= _TOLERANCE * lengths(theirs)
        ).all():
            raise ValueError("its vectors differ")
