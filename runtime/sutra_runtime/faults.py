"""What can go wrong, in words that a user can act on."""

from collections.abc import Collection, Iterable


class Fault(Exception):
    """A problem with a program's values or data. The caller adds the place in the source."""

    def __init__(self, code: str, title: str, help: str | None = None) -> None:
        super().__init__(title)
        self.code = code
        self.title = title
        self.help = help


class SetupFault(Fault):
    """A problem with the model, the cache or a declared file, which no row of a batch escapes."""


class SutraWarning(UserWarning):
    """The run goes on, but the user should know."""


def quote(text: str) -> str:
    """Show a user's text inside a message."""
    return f'"{text}"' if len(text) <= 80 else f'"{text[:77]}..."'


def listing(texts: Iterable[str], last: str = "and") -> str:
    """Write `a, b and c`, cut short if there are many."""
    items = list(texts)
    if len(items) > 12:
        items = [*items[:11], f"{len(items) - 11:,} more"]
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def did_you_mean(name: str, known: Collection[str], cutoff: float = 0.6) -> str | None:
    """Suggest the known names that are spelt most like `name`, if any comes close."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    near = process.extract(
        name[:200],
        list(known),
        scorer=OSA.normalized_similarity,
        processor=str.casefold,
        score_cutoff=cutoff,
        limit=3,
    )
    best = [quote(text) for text, score, _ in near if score >= near[0][1] - 0.1]
    return f"did you mean {listing(best, 'or')}?" if best else None
