"""Searching on a GPU. The entries stay on it, and only each query's best few come back."""

import numpy as np

from sutra_runtime.core.arrays import blocks
from sutra_runtime.search.collection import Collection
from sutra_runtime.search.query import Query
from sutra_runtime.search.searcher import Candidates, ordered, scored

_SCORES_A_BLOCK = 1 << 26
_SPARE = 32
# A host may have let torch multiply in bfloat16.
_ERRORS = {"highest": 1e-4, "high": 2e-3, "medium": 1e-2}


class OnDevice:
    method = "float32 on the device"

    def __init__(self, within: Collection) -> None:
        import torch

        self._within = within
        self._units = torch.tensor(within.units, dtype=torch.float32, device=within.device)

    def search(self, query: Query) -> Candidates:
        import torch

        within = self._within
        keep = min(query.seeds + _SPARE, within.count)
        entries, last = np.empty((len(query), keep), np.intp), np.empty(len(query), np.float32)
        with torch.autocast(self._units.device.type, enabled=False):
            for rows in blocks(len(query), max(1, _SCORES_A_BLOCK // within.count)):
                units = torch.tensor(query.units[rows], device=within.device)
                values, best = (units @ self._units.T).topk(keep)
                entries[rows], last[rows] = best.cpu().numpy(), values[:, -1].cpu().numpy()
        hits = ordered(scored(query, within, entries), query.k)
        error = _ERRORS[torch.get_float32_matmul_precision()]
        return Candidates(hits, (keep == within.count) | (last + error < query.bar(hits.scores)))
