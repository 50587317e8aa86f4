"""Spreading batches over a Dask cluster, which schedules them and runs lost ones again."""

import pickle
import uuid
import warnings
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from sutra.core.diagnostics import SutraError
from sutra.driver.program import Program
from sutra.driver.runner import Inputs, Outcome
from sutra_runtime.faults import Fault, SutraWarning

ROWS_A_TASK = 512
_PATIENCE = 15  # seconds to wait for the scheduler


@lru_cache(maxsize=1)
def _program(run: str, pickled: bytes) -> Program:
    """Each run loads it afresh, since its files may have changed."""
    program: Program = pickle.loads(pickled)
    return program


def _work(run: str, pickled: bytes, name: str, rows: Inputs) -> list[Outcome]:
    return list(_program(run, pickled).batches(name, rows))


def spread(
    address: str, program: Program, name: str, batches: Iterator[Inputs]
) -> Iterator[Outcome]:
    """Each batch's outcome, in order. Only a few for each worker are under way at once."""
    if program.shares_writes(name):
        title = f"`{name}` or the top level writes to a store, so it cannot run on a cluster"
        raise Fault("usage", title, "rows that write take effect in order: leave out `--cluster`")
    try:
        from distributed import Client
    except ImportError:
        help = "install it with `pip install '.[cluster]'` in Sutra's folder"
        raise Fault("cluster", "`--cluster` needs Dask", help) from None
    run, pickled = uuid.uuid4().hex, pickle.dumps(program)
    program.start()
    pending: deque[Any] = deque()
    try:
        with Client(address, timeout=_PATIENCE, set_as_default=False) as client:  # type: ignore[no-untyped-call]
            if not (threads := sum(client.nthreads().values())):
                warnings.warn(f"waiting for {address} to have a worker", SutraWarning, stacklevel=1)
            for rows in batches:
                pending.append(client.submit(_work, run, pickled, name, rows, pure=False))
                if len(pending) > 2 * max(threads, 2):
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
    except Fault, SutraError:
        raise
    except Exception as error:  # the network, the scheduler or a worker may raise anything
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        help = "every worker needs this Sutra, and the program's files at the same paths"
        raise Fault("cluster", f"the cluster at {address} failed: {reason}", help) from None
