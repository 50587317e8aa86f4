"""Sharing a batch among the cores. The kernels and numpy's loops let go of Python's lock."""

import os
import threading
from collections.abc import Callable, Sequence
from contextvars import copy_context
from functools import cache
from typing import Any

from sutra_runtime.core.concurrency import Lock

# The steps between the kernels hold Python's lock for too long to keep more than this busy.
MOST_WORKERS = 8

_turn = Lock()  # BLAS's limit is the whole process's, and must be put back in order
_inside = threading.local()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(internal_api="openblas")


@cache
def _workers(process: int, count: int) -> Any:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(count, "sutra", lambda: setattr(_inside, "worker", True))


def in_parallel[T, R](work: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """`work` for each part, on as many cores as numpy is allowed."""
    if len(parts) < 2 or hasattr(_inside, "worker"):
        return list(map(work, parts))
    with _turn:
        allowed = [pool.num_threads for pool in _blas().lib_controllers]
        cores = max(allowed, default=os.cpu_count() or 1)
        if (count := min(cores, MOST_WORKERS)) > 1:
            with _blas().limit(limits=cores // count):
                context = copy_context()  # it holds numpy's treatment of overflow
                return list(
                    _workers(os.getpid(), count).map(lambda p: context.copy().run(work, p), parts)
                )
    return list(map(work, parts))
