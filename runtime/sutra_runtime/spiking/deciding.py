"""Deciding a snap from spikes: which entry made the same Kenyon cells fire as the query did?"""

from functools import lru_cache
from pathlib import Path

import numpy as np

from sutra_runtime.core.arrays import Floats, blocks, centred, dots
from sutra_runtime.core.progress import progress
from sutra_runtime.faults import Fault, SetupFault
from sutra_runtime.memory.codebook import Entries
from sutra_runtime.search.judge import Findings, Verdict, decide
from sutra_runtime.spiking import network

MOST_ENTRIES = 5000
_VECTORS_A_RUN, _PLOTTED = 64, 4
# The overlap of two patterns of spikes is a correlation. These are in its units.
_BY_CHANCE, _UNSTEADY = 0.046, 0.025


class MushroomBody:
    def __init__(self, seed: int, raster: Path | None) -> None:
        network.brian()
        self._seed, self._raster = seed, raster
        self._plotted: list[tuple[str, network.Spikes]] = []
        self._remembered = lru_cache(maxsize=16)(self._of_entries)

    def _patterns(self, units: Floats, trial: int) -> tuple[Floats, network.Spikes]:
        """Each cell's count of spikes, centred and of length 1; and the first run's spikes."""
        counts, runs = np.zeros((len(units), network.CELLS), np.float32), list[network.Spikes]()
        with progress("simulating", len(units), "vector") as done:
            for block in blocks(len(units), _VECTORS_A_RUN):
                spikes = network.simulate(units[block], self._seed, trial)
                np.add.at(counts[block], spikes[:2], 1)
                runs = runs or [spikes]
                done(block.stop - block.start)
        return centred(np.sqrt(counts)), runs[0]

    def _of_entries(self, where: Entries) -> Floats:
        if len(where.ids) > MOST_ENTRIES:
            title = f"{where.book.name} has {len(where.ids):,} entries to search"
            raise Fault("too-large", f"{title}, and the spiking back end takes {MOST_ENTRIES:,}")
        return self._patterns(where.collection.units, trial=0)[0]

    def findings(self, units: Floats, where: Entries) -> Findings:
        """The verdict is the spikes' alone. The score is the winner's cosine, as elsewhere."""
        remembered = self._remembered(where)
        patterns, spikes = self._patterns(units, trial=1)
        overlaps = patterns @ remembered.T
        best, highest = overlaps.argmax(axis=1), overlaps.max(axis=1).astype(np.float64)
        rivals = np.exp((overlaps - highest[:, None]) / _UNSTEADY).sum(axis=1) - 1
        noise = 100 * len(where.ids) * np.exp(-((highest.clip(0) / _BY_CHANCE) ** 2) / 2)
        scores = dots(units, where.collection.take_units(best)).clip(-1, 1)
        findings = Findings(where.ids[best], scores, *decide(rivals, noise))
        if self._raster and len(self._plotted) < _PLOTTED:
            for row in range(min(len(units), _PLOTTED - len(self._plotted))):
                is_found = findings.verdict[row] == Verdict.FOUND
                answer = where.book.labels[findings.entry[row]] if is_found else "not found"
                own = network.Spikes(*(column[spikes.rows == row] for column in spikes))
                self._plotted.append((f"snap in {where.book.name}: {answer}"[:60], own))
            self._plot(self._raster)
        return findings

    def _plot(self, path: Path) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7, 0.5 + 2.3 * len(self._plotted)), layout="constrained")
        panels = figure.subplots(len(self._plotted), squeeze=False, sharex=True)[:, 0]
        for axes, (title, spikes) in zip(panels, self._plotted, strict=True):
            axes.plot(spikes.milliseconds, spikes.cells, "|", color="black", markersize=2)
            axes.set(ylabel="Kenyon cell", xlim=(0, network.MILLISECONDS), ylim=(0, network.CELLS))
            axes.set_title(title, parse_math=False)
        panels[-1].set_xlabel("milliseconds")
        try:
            figure.savefig(path)
        except (OSError, ValueError) as error:
            raise SetupFault("no-file", f"cannot write {path}: {error}") from None
