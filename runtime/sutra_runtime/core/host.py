"""Running torch inside someone else's process, untouched by its settings and leaving them be."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any

from sutra_runtime.core.concurrency import Lock, cached_property

_LIBRARIES = (
    "transformers",
    "sentence_transformers",
    "huggingface_hub",
    "torch",
    "torch.onnx",
    "torch.export",
    "torch._dynamo",
)

# Hooks, tokenizers and torch's precision are not a thread's own, so one model runs at a time.
_one_at_a_time = Lock()
_process: int | None = None


@contextmanager
def own_precision() -> Iterator[None]:
    """This thread's arithmetic is as written, and its new tensors are on the CPU."""
    import torch

    with ExitStack() as stack:
        for device in ("cpu", "cuda", "mps"):
            if torch.is_autocast_enabled(device):
                stack.enter_context(torch.autocast(device, enabled=False))
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        yield


@contextmanager
def running_a_model() -> Iterator[None]:
    import torch

    global _process
    with _one_at_a_time, own_precision(), ExitStack() as stack:
        if _process not in (None, os.getpid()):  # its threads did not survive the fork
            torch.set_num_threads(1)
        _process = os.getpid()
        for products in (torch.backends.mkldnn.matmul, torch.backends.cuda.matmul):  # type: ignore[attr-defined]
            if (precision := products.fp32_precision) not in ("ieee", "none"):
                products.fp32_precision = "ieee"
                stack.callback(setattr, products, "fp32_precision", precision)
        if (dtype := torch.get_default_dtype()) != torch.float32:
            torch.set_default_dtype(torch.float32)
            stack.callback(torch.set_default_dtype, dtype)
        yield


def loaded_once[T](load: Callable[[Any], T]) -> cached_property[T]:
    """A property that holds a model, which threads must not each load."""

    @wraps(load)
    def first(owner: Any) -> T:
        with _one_at_a_time:
            if load.__name__ not in vars(owner):
                vars(owner)[load.__name__] = load(owner)
            model: T = vars(owner)[load.__name__]
            return model

    return cached_property(first)


@contextmanager
def quiet() -> Iterator[None]:
    """Hide the libraries' logs, which would bury one clear line. Downloads keep their bars."""
    from transformers.utils import logging as transformers_logging

    with _one_at_a_time, ExitStack() as stack:
        for logger in map(logging.getLogger, _LIBRARIES):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        hook = transformers_logging.set_tqdm_hook(
            lambda bar, args, options: bar(*args, **{**options, "disable": True})
        )
        stack.callback(transformers_logging.set_tqdm_hook, hook)
        yield
