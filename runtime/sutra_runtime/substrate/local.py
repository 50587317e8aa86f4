"""A model on this machine. It runs on onnxruntime once it has been exported, and else on torch."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sutra_runtime.core import cache, host
from sutra_runtime.core.arrays import Floats
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.core.progress import announce
from sutra_runtime.substrate import checkpoint, names, on_onnx
from sutra_runtime.substrate.embedder import Embedder, Encoded
from sutra_runtime.substrate.encoder import Encoder
from sutra_runtime.substrate.export import export
from sutra_runtime.substrate.identity import Identity
from sutra_runtime.substrate.on_torch import OnTokens


class LocalModel(Embedder):
    def __init__(self, source: names.Hub | names.Folder, trust_remote_code: bool) -> None:
        self.stated_width = names.WIDTHS.get(str(source[0]))
        self._source, self._trust_remote_code = source, trust_remote_code

    @cached_property
    def checkpoint(self) -> checkpoint.Checkpoint:
        return checkpoint.locate(self._source)

    def version(self) -> tuple[str, str]:
        return self.checkpoint.model, self.checkpoint.version()

    def pinned(self, wanted: Identity) -> tuple[str, str]:
        source = self._source
        if isinstance(source, names.Hub) and "checkpoint" not in vars(self):
            if wanted.model in (source.repo, f"sentence-transformers/{source.repo}"):
                self._source = source if source.revision else names.model(*wanted[:2])
            if isinstance(self._source, names.Hub):  # there is no need to fetch it to compare
                return self._source.repo, self._source.revision or ""
        return self.version()

    @cached_property
    def folder(self) -> Path:
        model, key = self.checkpoint.model, self.checkpoint.cache_key(self._trust_remote_code)
        return cache.folder(Path(model).name, *key, names.prefix(model))

    def encode(self, texts: Sequence[str]) -> Encoded:
        return self.encoder.encode(texts)

    def window(self) -> int:
        return self.encoder.window

    def as_published(self, texts: Sequence[str]) -> Floats:
        return self.encoder.as_published(texts)

    @host.loaded_once
    def encoder(self) -> Encoder:
        if os.environ.get("SUTRA_NO_ONNX"):
            return self._on_torch()
        if not self._is_exported():
            with cache.locked(self.folder / "export"):
                if not self._is_exported() and (stays := self._export()):
                    return stays
        return on_onnx.OnOnnx(self.folder)

    def _is_exported(self) -> bool:
        return all(cache.is_whole(self.folder / name) for name in on_onnx.FILES)

    def _on_torch(self) -> Encoder:
        prefix = names.prefix(self.checkpoint.model)
        return checkpoint.load(self.checkpoint, self._trust_remote_code, prefix)

    def _export(self) -> Encoder | None:
        """Gives the model on torch, if it must stay there. Another torch will try again."""
        from importlib.metadata import version

        refusal, model = self.folder / f"export-{version('torch')}.txt", self.checkpoint.model
        if refusal.exists():
            return self._on_torch()
        announce(f"loading {model}, and exporting it to ONNX so that later runs start quickly")
        encoder = self._on_torch()
        with tempfile.TemporaryDirectory() as scratch:
            try:
                if not isinstance(encoder, OnTokens):
                    raise ValueError("it does more than map tokens to a vector")
                export(encoder, Path(scratch))
                for name in on_onnx.FILES:
                    cache.replace(self.folder / name, partial(shutil.copyfile, Path(scratch, name)))
            except Exception as error:  # an exporter can fail in any library, with any type
                reason = checkpoint.reason(error)
                announce(f"{model} will run on torch, as it does not export: {reason}")
                if not isinstance(error, OSError | MemoryError | ImportError):  # those may pass
                    cache.replace(refusal, lambda draft: draft.write_text(reason, "utf-8"))
                return encoder
        return None
