"""Which different texts a model confuses, on its own output, before any of Sutra's guards."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sutra_runtime.algebra.vectors import similarity
from sutra_runtime.core.arrays import Floats, unit
from sutra_runtime.core.measurements import Cell, ResultTable
from sutra_runtime.substrate.embedder import Embedder
from sutra_runtime.substrate.names import calibration_texts
from sutra_runtime.validation.report import Gate

Embed = Callable[[Sequence[str]], Floats]
Pairs = list[tuple[str, str]]

# Raw cosines differ widely between models, so pairs are judged once the mean is taken out.
COLLAPSED = 0.95
_WORDS_IN_A_LONG_TEXT = 2000


class _Probe(NamedTuple):
    name: str
    pairs: Pairs
    limit: str | None  # how to name a collapse; None if it is a defect
    threshold: float = COLLAPSED


def _among(texts: str) -> Pairs:
    return list(combinations(texts.split("|"), 2))


_SCRIPTS = {
    "Greek": "θάλασσα|βιβλίο|άλογο|ψωμί",
    "Cyrillic": "собака|окно|музыка|поезд",
    "Arabic": "كتاب|بحر|طائرة|خبز",
    "Hebrew": "כלב|שולחן|מים|רכבת",
    "Devanagari": "किताब|पानी|घोड़ा|बाज़ार",
    "Thai": "สวัสดี|ขอบคุณ|ทะเล|รถไฟ",
    "Chinese": "猫|狗|飞机|苹果|咖啡",
    "Japanese": "ねこ|でんしゃ|パン|やま",
    "Korean": "고양이|기차|바다|사과",
}
_NEGATED = (
    ("The drug is safe for children.", "The drug is not safe for children."),
    ("I would like a refund.", "I would not like a refund."),
    ("The test passed.", "The test did not pass."),
)
_PROBES = (
    _Probe(
        "accents",
        _among("café|Zürich|mañana|São Paulo|crème brûlée|Dvořák|façade|smörgåsbord"),
        None,
    ),
    _Probe("upper case", _among("ELEPHANT|MORTGAGE|VIOLIN|TORNADO|SANDWICH|JUDGE"), None),
    _Probe(
        "letter case",
        [("US", "us"), ("Polish", "polish"), ("Turkey", "turkey")],
        "Texts that differ only in letter case are twins.",
        0.998,
    ),
    _Probe(
        "accent marks",
        [("résumé", "resume"), ("año", "ano"), ("pâté", "pate")],
        "Texts that differ only in their accents are twins.",
        0.998,
    ),
    *(
        _Probe(name, _among(words), f"It confuses unrelated {name} words.")
        for name, words in _SCRIPTS.items()
    ),
    _Probe("emoji", _among("😀|🔥|🐘|🚂|🍋"), "It confuses unrelated emoji."),
    _Probe(
        "digits",
        _among("4711|4717|1987|1988|250000|2500000|3.14159|3.14195"),
        "It barely tells some different numbers apart.",
    ),
    _Probe("negation", list(_NEGATED), "A sentence stays close to its negation.", 0.8),
)


def finite(embed: Embed) -> Gate:
    """Nothing else can be measured on a model that fails this."""
    texts = [
        *calibration_texts(),
        *(text for probe in _PROBES for pair in probe.pairs for text in pair),
    ]
    texts = list(dict.fromkeys(texts))
    vectors = embed(texts)
    bad = np.flatnonzero(~np.isfinite(vectors).all(axis=1) | ~vectors.any(axis=1))
    reason = "No text may give a vector that is NaN, infinite or zero."
    return Gate("NaN and zero vectors", len(bad), 0, True, reason, tuple(texts[i] for i in bad[:2]))


def probe(embed: Embed, embedder: Embedder | None) -> tuple[ResultTable, list[Gate], list[str]]:
    """The worst pair of each kind; the gates for those that are defects; the limits that show."""
    probes = list(_PROBES)
    if embedder:
        start = "word " * ((window := embedder.window()) or _WORDS_IN_A_LONG_TEXT)
        ends = [(f"{start}The verdict is guilty.", f"{start}Bananas are yellow.")]
        cut = (
            f"It reads {window:,} tokens of a text. Sutra embeds longer ones in pieces."
            if window
            else "The end of a long text makes next to no difference."
        )
        probes.append(_Probe("truncation", ends, cut, 0.9999))
    mean = unit(embed(calibration_texts())).mean(axis=0)

    rows: list[tuple[Cell, ...]] = []
    gates, limits = [], []
    for name, pairs, limit, threshold in probes:
        a, b = (unit(embed(side)) for side in zip(*pairs, strict=True))
        centred = similarity(a - mean, b - mean)
        worst = int(centred.argmax())
        pair = tuple(text if len(text) < 60 else f"...{text[-32:]}" for text in pairs[worst])
        collapsed = centred[worst] > threshold
        verdict = "fine" if not collapsed else "limit" if limit else "defect"
        rows.append((name, verdict, *pair, float(similarity(a, b)[worst]), float(centred[worst])))
        if limit is None:
            reason = "Unrelated words in the Latin alphabet must not collapse (centred cosine)."
            gates.append(Gate(name, float(centred[worst]), threshold, True, reason, pair))
        elif collapsed:
            limits.append(limit)

    gates.append(batch := _batch_dependence(embed))
    rows.append(
        (batch.name, "fine" if batch.passed else "defect", *batch.example, batch.value, None)
    )
    columns = "probe", "verdict", "worst pair", "and", "cosine", "centred"
    note = "On the model's own output. A defect rejects it; a limit is only named."
    return ResultTable("pathologies", "Pathology probes", note, columns, rows), gates, limits


def _batch_dependence(embed: Embed) -> Gate:
    texts = ["cat", "a cup of tea", "What time is it?"]
    alone = np.concatenate([embed([text]) for text in texts])
    together = similarity(
        alone, embed([*texts, "a much longer text, which pads the others " * 8])[:-1]
    )
    worst = texts[int(together.argmin())]
    reason = "A text's vector must not depend on the texts beside it (cosine)."
    example = f"{worst} (alone)", f"{worst} (padded)"
    return Gate("batch dependence", float(together.min()), 0.999, False, reason, example)
