"""Analogies as prompts: `a : b = c :` holds the pairs (a, b) and (c, d)."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from sutra_runtime import files
from sutra_runtime.faults import SetupFault, quote
from sutra_runtime.probe.concepts import Example, Term, concept

Pairs = list[tuple[str, str]]
Domains = dict[str, Pairs]

SAMPLE = Path(__file__).with_name("analogies.tsv")
EXAMPLE, QUERY = "example", "query"
ARITHMETIC = "arithmetic: "

_TRAINING = " {} : {} = {} :"
_TESTING = "{} is to {} as {} is to"
# These show the fit which changes of state are only wording. None has the test's words.
_OTHER_WORDINGS = (
    "{} -> {}, {} ->",
    "{} gives {} and {} gives",
    "From {} comes {}, and from {} comes",
    "{} ({}), {} (",
    "Pair {} and {}. Pair {} and",
    "{} for {}; {} for",
)
_MANY = 1000  # pairs
_ARITHMETIC_SHARE = 0.06
# The keys of each, and its share of the paper's arithmetic prompts.
_SUMS: dict[str, tuple[range, Callable[[int], int], float]] = {
    "double": (range(1, 500), lambda n: 2 * n, 0.40),
    "half": (range(2, 1000, 2), lambda n: n // 2, 0.35),
    "fifth": (range(5, 1000, 5), lambda n: n // 5, 0.09),
    "square": (range(2, 32), lambda n: n * n, 0.06),
    "tenth": (range(10, 1000, 10), lambda n: n // 10, 0.04),
    "root": (range(2, 32), lambda n: n * n, 0.03),
    "cube": (range(2, 10), lambda n: n**3, 0.03),
}


def read(path: Path) -> Domains:
    domains: dict[str, dict[tuple[str, str], None]] = defaultdict(dict)
    for domain, key, value in files.read_columns(path, ["domain", "key", "value"]):
        domains[domain][key, value] = None
    if not domains:
        raise SetupFault("empty", f"{path} has no rows")
    for domain, pairs in domains.items():
        if len(pairs) < 2:
            title = f"{path}: the domain {quote(domain)} has one pair, and an analogy needs two"
            raise SetupFault("bad-file", title)
    return {domain: list(pairs) for domain, pairs in domains.items()}


def arithmetic(words: Domains) -> Domains:
    """Sums on numbers below 1,000, as many as make them the paper's share of the test."""
    total = sum(map(len, words.values())) * _ARITHMETIC_SHARE / (1 - _ARITHMETIC_SHARE)
    domains, chance = {}, random.Random(0)
    for name, (numbers, rule, share) in _SUMS.items():
        chosen = sorted(chance.sample(numbers, min(round(total * share), len(numbers))))
        pairs = [(str(n), str(rule(n))) for n in chosen]
        if len(pairs) > 1:
            domains[ARITHMETIC + name] = _swapped(pairs) if name == "root" else pairs
    return domains


def _swapped(pairs: Pairs) -> Pairs:
    return [(value, key) for key, value in pairs]


def _prompts(
    domain: str, pairs: Pairs, template: str, count: int, share: int, chance: random.Random
) -> Iterator[Example]:
    """Each pair asked after `count` others. One pair in `share` is shown, so that starts recur."""
    shown = chance.sample(pairs, min(len(pairs), max(count + 1, len(pairs) // share)))
    for pair in pairs:
        for other in [p for p in chance.sample(shown, min(count + 1, len(shown))) if p != pair][
            :count
        ]:
            terms = Term(EXAMPLE, *map(concept, other)), Term(QUERY, *map(concept, pair))
            yield Example(template.format(*other, pair[0]), terms, domain)


def training(domains: Domains) -> list[Example]:
    """The paper's template, with keys and values swapped too, and some other wordings."""
    examples: list[Example] = []
    chance = random.Random(1)
    # Many pairs show how states vary as well as many prompts for each would.
    plain, swapped = (
        ((8, 1), (2, 4)) if sum(map(len, domains.values())) < _MANY else ((2, 4), (1, 6))
    )
    for domain, pairs in domains.items():
        examples += _prompts(domain, pairs, _TRAINING, *plain, chance)
        examples += _prompts(f"~{domain}", _swapped(pairs), _TRAINING, *swapped, chance)
        for template in _OTHER_WORDINGS:
            examples += _prompts(domain, pairs, template, 1, 6, chance)
    return examples


def testing(domains: Domains) -> list[Example]:
    """One prompt for each pair, in a wording that training never sees."""
    chance = random.Random(2)
    return [
        example
        for domain, pairs in domains.items()
        for example in _prompts(domain, pairs, _TESTING, 1, 1, chance)
    ]
