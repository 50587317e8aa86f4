"""Sharing objects between threads and across a fork, and saying when a run has to wait."""

import os
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from sutra_runtime.faults import SutraWarning

_QUIET = 1.0  # seconds of waiting that go unmentioned


class Lock:
    """A re-entrant lock. A fork waits for it, so a child never starts with work half done."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        with _registry:
            _locks.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


def _take_every_lock() -> None:
    """A thread may hold one lock and want another, so this waits only with none in hand."""
    awaited = _registry
    while True:
        with ExitStack() as held:
            held.enter_context(awaited)
            if not _registry.acquire(timeout=0.1):
                continue
            held.callback(_registry.release)
            for awaited in [lock._lock for lock in _locks]:
                if not awaited.acquire(timeout=0.1):
                    break
                held.callback(awaited.release)
            else:
                _forking.push(held.pop_all())
                return


_registry, _forking = threading.RLock(), ExitStack()
_locks: weakref.WeakSet[Lock] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_take_every_lock,
        after_in_parent=lambda: _forking.pop_all().close(),
        after_in_child=lambda: _forking.pop_all().close(),
    )

if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property:
        """Threads may each work the value out, but unlike with Python's own, all get the first."""

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self._compute, self.__doc__ = compute, compute.__doc__

        def __get__(self, owner: Any, _: type | None = None) -> Any:
            if owner is None:
                return self
            return vars(owner).setdefault(self._compute.__name__, self._compute(owner))


@contextmanager
def waiting(what: object) -> Iterator[None]:
    """Say on standard error what the run is waiting for, if that lasts."""
    message = f"waiting for another process to finish with {what}"
    timer = threading.Timer(_QUIET, warnings.warn, [message, SutraWarning])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


__all__ = ["Lock", "cached_property", "waiting"]
