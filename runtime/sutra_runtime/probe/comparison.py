"""The paper's comparisons on analogies: with the logit lens, and with what the model would say."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from sutra_runtime.core.arrays import Floats, Indices
from sutra_runtime.core.measurements import Cell, ResultTable, share
from sutra_runtime.probe.concepts import Example, concept
from sutra_runtime.probe.extraction import Extraction, Found, extract
from sutra_runtime.probe.probe import Probe

_NOTHING = "None"


def begins(token: str, word: str) -> bool:
    """Whether a token is the word, or two or more of its first characters."""
    return word == (start := concept(token)) or (len(start) > 1 and word.startswith(start))


def _counted(key: str, title: str, note: str, names: Iterable[str]) -> ResultTable:
    counts = Counter(names)
    rows: list[tuple[Cell, ...]] = [
        (name, count, share(np.arange(counts.total()) < count))
        for name, count in counts.most_common()
    ]
    return ResultTable(key, title, note, ("found", "texts", "share"), rows)


def _by_lens(probe: Probe, own: list[int], tokens: Sequence[str]) -> list[Found]:
    """A token stands for a concept of the analogy that it begins, or else for one that it is."""
    ids = [i for token in tokens for i in own if begins(token, probe.labels[i])]
    ids += probe.ids([token for token in tokens if probe.has(token)]).tolist()
    return [Found(id, 1, ()) for id in dict.fromkeys(ids)]


def _best_key(extraction: Extraction) -> str:
    """What was unbound to give the best concept."""
    if not extraction.found:
        return "Nothing found"
    names = dict(zip(extraction.named, ("Example key", "Example value", "Key"), strict=True))
    used = [names.get(id, "Other") for id in extraction.found[0].keys]
    return "Context" if len(used) == 3 else " and ".join(used) or "No key"


def categories(
    probe: Probe, examples: Sequence[Example], readings: Floats, lens: Sequence[Sequence[str]]
) -> list[ResultTable]:
    pairs, keys = [], []
    extractions = extract(probe, [example.text for example in examples], readings)
    for example, extraction, tokens in zip(examples, extractions, lens, strict=True):
        *named, target = own = probe.ids([n for _, *pair in example.terms for n in pair]).tolist()
        both = Extraction(named, extraction.found), Extraction(named, _by_lens(probe, own, tokens))
        pairs.append([each.category(target) for each in both])
        keys.append(_best_key(both[0]) if len(set(named)) == 3 else "Other")
    note = "What extraction finds. Context is the example and the key; Other is any other concept."
    return [
        _counted("categories", "By category", note, (own for own, _ in pairs)),
        _counted("unbinding_keys", "The key that unbinds the best concept", "", keys),
        _counted("lens_categories", "What the logit lens finds", "", (other for _, other in pairs)),
        _counted(
            "probe_without_lens",
            "What the probe finds where the lens finds nothing",
            "",
            (own for own, other in pairs if other == _NOTHING),
        ),
        _counted(
            "lens_without_probe",
            "What the lens finds where the probe finds nothing",
            "",
            (other for own, other in pairs if own == _NOTHING),
        ),
    ]


def ranks(by_model: Indices, by_probe: Indices) -> ResultTable:
    """Ranks count from 0."""
    bands = {"1": (0, 1), "2 to 5": (1, 5), "6 to 100": (5, 100), "over 100": (100, np.inf)}
    within = {name: (low <= by_model) & (by_model < high) for name, (low, high) in bands.items()}
    rows: list[tuple[Cell, ...]] = [
        (name, share(own), share(by_probe[own] < 1)) for name, own in within.items() if own.any()
    ]
    note = f"The median rank of its first token is {np.median(by_model) + 1:,.0f}."
    columns = "rank", "share", "the probe's precision@1"
    return ResultTable(
        "target_rank", "The target among the model's next tokens", note, columns, rows
    )


def correlations(
    key: str, ones: Mapping[str, np.ndarray], others: Mapping[str, np.ndarray]
) -> ResultTable:
    """A measure that never varies has none."""
    from scipy.stats import spearmanr

    rows: list[tuple[Cell, ...]] = [
        (one, other, *map(float, spearmanr(ones[one], others[other])))
        for one in ones
        for other in others
        if len(ones[one]) > 2 and np.ptp(ones[one]) and np.ptp(others[other])
    ]
    return ResultTable(key, "Spearman correlations", "", ("of", "with", "rho", "p"), rows)
