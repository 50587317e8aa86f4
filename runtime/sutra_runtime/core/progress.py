"""Telling, on standard error, of work that turns out to be slow."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def announce(news: str) -> None:
    print(f"note: {news}", file=sys.stderr)  # noqa: T201


@contextmanager
def progress(task: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """Yield a function to call with each amount done. A log gets few updates."""
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 10
    with tqdm(desc=task, total=total, unit=unit, delay=1, mininterval=interval) as bar:
        yield bar.update
