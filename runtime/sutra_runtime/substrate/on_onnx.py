"""Running an exported model on onnxruntime, with no import of torch."""

import ctypes
import json
import os
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sutra_runtime.core.arrays import Floats, unit
from sutra_runtime.core.concurrency import Lock
from sutra_runtime.core.threads import MOST_WORKERS, in_parallel
from sutra_runtime.substrate.encoder import Batch, Cut, Encoder, Tokens, in_batches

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
        self._threads, self._sessions = _threads(), dict[int, Any]()
        _open_encoders.add(self)
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokens = Tokens(self._tokenize, settings["prompt"], settings["unknown"], self.window)

    def _session(self, threads: int) -> Any:
        if threads not in self._sessions:
            options = runtime().SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = threads, 4
            options.enable_mem_pattern = False  # it would keep one for every shape of batch
            options.add_session_config_entry("session.force_spinning_stop", "1")
            session = runtime().InferenceSession(self._graph, options, ["CPUExecutionProvider"])
            self._sessions[threads] = session
        return self._sessions[threads]

    def abandon_sessions(self) -> None:
        """In a fork. To free them would be to wait for ever for threads that are gone."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._sessions))
        self._threads, self._sessions = 1, {}

    def _tokenize(self, texts: list[str]) -> list[list[int]]:
        return [self._tokenizer.encode(text).ids for text in texts]

    def _forward(self, batches: list[Batch]) -> list[Floats]:
        """Cores gain more from a batch each than from sharing one, if there are enough."""
        sizes, workers = [batch["ids"].size for batch in batches], min(self._threads, MOST_WORKERS)
        with self._lock:
            if workers == 1 or max(sizes) * workers > sum(sizes):
                return [self._session(self._threads).run(None, batch)[0] for batch in batches]
            session = self._session(self._threads // workers)
            return in_parallel(lambda batch: session.run(None, batch)[0], batches)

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
        encoder.abandon_sessions()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_sessions)
