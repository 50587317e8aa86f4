"""Sharing the cores between numpy and torch, whose own threads would fight over them."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# The steps between the products hold Python's lock for too long to keep more than this busy.
_MOST_WORKERS = 4


_one_at_a_time = threading.RLock()  # limits are the whole process's, and must be put back in order


@contextmanager
def cores_for(rough: bool) -> Iterator[None]:
    """While torch multiplies, stop numpy's threads: idle ones spin, and slow it severalfold."""
    if not rough:
        yield
        return
    with _one_at_a_time, _pools("internal_api", "openblas").limit(limits=1):
        yield


def on_this_thread(work: Callable[..., object], *args: Any) -> None:
    """Run a small torch product alone. Its helpers would wait for numpy's, if those still spin."""
    before = [(pool, pool.get_num_threads()) for pool in _openmp()]
    for pool, _ in before:
        pool.set_num_threads(1)  # for this thread
    try:
        work(*args)
    finally:
        for pool, count in before:
            pool.set_num_threads(count)


def _openmp() -> Any:
    import torch

    torch.get_num_threads()  # it sets a thread up on first use, which would undo a limit
    return _pools("user_api", "openmp").lib_controllers


@cache
def _pools(key: str, kind: str) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(**{key: kind})


@cache
def _workers(process: int, count: int, share: int, rough: bool) -> Any:
    from concurrent.futures import ThreadPoolExecutor

    def start() -> None:
        for pool in _openmp():
            pool.set_num_threads(share)  # for this thread alone

    return ThreadPoolExecutor(count, "sutra", start if rough else None)


def in_parallel(work: Callable[[T], R], parts: Sequence[T], rough: bool) -> list[R]:
    """For work that mixes products, in torch if `rough`, with passes that use one core each."""
    if len(parts) < 2 and not rough:
        return list(map(work, parts))
    blas = _pools("internal_api", "openblas")
    cores = max((pool.num_threads for pool in blas.lib_controllers), default=1)
    if (count := min(cores, _MOST_WORKERS)) < 2 or len(parts) < 2:
        with cores_for(rough):
            return list(map(work, parts))
    with _one_at_a_time, blas.limit(limits=1 if rough else cores // count):
        return list(_workers(os.getpid(), count, cores // count, rough).map(work, parts))
