"""Running an exported model on onnxruntime, with no import of torch."""

import ctypes
import json
import os
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sutra_runtime.core.arrays import Floats, Indices, unit
from sutra_runtime.core.concurrency import Lock
from sutra_runtime.substrate.encoder import Cut, Encoder, Tokens, in_batches

# An export is these files. The settings are written last.
FILES = GRAPH, WEIGHTS, TOKENIZER, SETTINGS = (
    "model.onnx",
    "model.onnx.data",
    "tokenizer.json",
    "settings.json",
)
_MOST_THREADS = 16


def runtime() -> Any:
    # By default it reports on its use to Microsoft, from a thread that also hangs a fork's exit.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime


def _threads() -> int:
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(chosen):
        return int(chosen)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


class OnOnnx(Encoder):
    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        settings = json.loads((folder / SETTINGS).read_bytes())
        self.window, self._is_normalised = settings["window"], settings["is_normalised"]
        self._graph, self._lock = folder / GRAPH, Lock()
        self._session = self._open(_threads())
        _open_encoders.add(self)
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokens = Tokens(self._tokenize, settings["prompt"], settings["unknown"], self.window)

    def _open(self, threads: int) -> Any:
        options = runtime().SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        options.enable_mem_pattern = False  # it would keep one for every shape of batch
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return runtime().InferenceSession(self._graph, options, ["CPUExecutionProvider"])

    def abandon_session(self) -> None:
        """In a fork. To free it would be to wait for ever for threads that are gone."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._session))
        self._session = None

    def _tokenize(self, texts: list[str]) -> list[list[int]]:
        return [self._tokenizer.encode(text).ids for text in texts]

    def _forward(self, ids: Indices, mask: Indices) -> Floats:
        with self._lock:
            self._session = self._session or self._open(threads=1)
            pooled: Floats = self._session.run(None, {"ids": ids, "mask": mask})[0]
        return pooled

    def pieces(self, texts: Sequence[str]) -> Cut:
        return self._tokens.pieces(texts)

    def run(self, pieces: list[list[int]]) -> Floats:
        return in_batches(self._forward, pieces, pads=True)

    def as_published(self, texts: Sequence[str]) -> Floats:
        vectors = self.run([pieces[0] for pieces, _ in self._tokens.pieces(texts, truncate=True)])
        return unit(vectors) if self._is_normalised else vectors


_open_encoders: weakref.WeakSet[OnOnnx] = weakref.WeakSet()


def _abandon_sessions() -> None:
    for encoder in _open_encoders:
        encoder.abandon_session()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_sessions)
