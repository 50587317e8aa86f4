"""Finding vectors that are used in a way that would silently give noise."""

from collections.abc import Iterator

from sutra.check.origins import ANY, SCALED, SPELT, Key, Origins
from sutra.core.diagnostics import Diagnostic


def _may_be(key: Key, other: Key) -> bool:
    return key.is_entry == other.is_entry and (key == other or None in (key.label, other.label))


def problems(origins: Origins) -> Iterator[Diagnostic]:
    yield from _keys_that_differ(origins)
    for span, marks in origins.misused.items():
        if SPELT in marks:
            title = "a table's cells are compared with a vector by meaning, and this is a spelling"
            yield Diagnostic("bad-arguments", title, span, help="write `like(text)`")
        if SCALED in marks:
            title = "a vector's length is no weight"
            yield Diagnostic("bad-arguments", title, span, help="write `like(text, weight: 5)`")


def _keys_that_differ(origins: Origins) -> Iterator[Diagnostic]:
    """An entry is a little apart from its text's vector, and so the two have other masks."""
    for (span, key), held in origins.unbound.items():
        mistaken = key._replace(is_entry=not key.is_entry)
        if held is None or ANY in held:  # it may have been packed anywhere, so only a name tells
            held, is_mistaken = frozenset(origins.bound), key.label and mistaken in origins.bound
        else:
            is_mistaken = any(_may_be(mistaken, other) for other in held)
        if is_mistaken and not any(_may_be(key, other) for other in held):
            kinds = ("an embedded text", "a codebook's entry")
            now, before = kinds[::-1] if key.is_entry else kinds
            title = f"this unbinds with {now} what was bound with {before}"
            help = "their masks differ, so this would read noise: use the same one for both"
            yield Diagnostic("keys-differ", title, span, help=help)
