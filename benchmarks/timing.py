"""Timing Sutra beside a baseline, in one run. A ratio above 1 means that Sutra is faster."""

import subprocess
import sys
import time
import tracemalloc

from common import header, row, seconds

# The child's peak is read from a fresh process, since a fork starts with its parent's.
_WATCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
RATIOS = {}  # by job, for the chart


class Command:
    def __init__(self, *words, cwd=None):
        self._words, self._cwd = words, cwd

    def __call__(self):
        return subprocess.run(self._words, check=True, capture_output=True, cwd=self._cwd).stdout

    def megabytes(self):
        return int(Command(sys.executable, "-c", _WATCH, *self._words, cwd=self._cwd)()) / 1e3


def megabytes(work):
    """A command's peak; or the most that a call has allocated at once."""
    if isinstance(work, Command):
        return work.megabytes()
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def once(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def ms(time):
    return f"{float(f'{time * 1e3:.3g}'):,g}"


def columns(*extra):
    header("job", "ms", "MB", "baseline", "ms", "ratio", *extra)


def compare(job, ours, baseline, theirs, *extra, calls=1, repeats=7):
    mine, other = (seconds(work, repeats) / calls for work in (ours, theirs))
    RATIOS[job] = other / mine
    row(
        job, ms(mine), f"{megabytes(ours):,.0f}", baseline, ms(other), f"{other / mine:.2f}", *extra
    )
