"""The conditions that a table's `find` and `rank` take, and `link`."""

from collections.abc import Mapping, Sequence
from typing import Any

from sutra.core.types import CONDITION, NUMBER, STRING, VECTOR
from sutra.ir.operations import Param, Topic
from sutra.prelude.text import text_of
from sutra_runtime.memory.matches import Ranking
from sutra_runtime.tables.conditions import Between, Like, Meaning, Near
from sutra_runtime.tables.table import Table

builtin = Topic("Tables")

_WEIGHT = {"weight": Param(NUMBER, 1.0, named=True)}

builtin(
    "like",
    {"text": STRING, **_WEIGHT},
    CONDITION,
    "Scores a cell by its meaning and its spelling, in which rare trigrams count for more.",
)(Like)
builtin("like", {"v": VECTOR, **_WEIGHT}, CONDITION, "Scores a cell by its cosine.")(Meaning)
for _type in (NUMBER, STRING):
    builtin(
        "near",
        {"value": _type, "scale": NUMBER, **_WEIGHT},
        CONDITION,
        """Scores a number or a date: 1 at `value`, and 0.5 at a distance of `scale`, which for
        dates is in days.""",
    )(Near)
    _doc = "Keeps only the rows in this range. Both ends count, and a blank one is open."
    builtin("between", {"low": _type, "high": _type}, CONDITION, _doc)(Between)


def link(
    table: Table, rows: Table | Sequence[Mapping[str, Any]], many: bool
) -> Ranking | tuple[()]:
    from sutra_runtime.tables import linking

    if isinstance(rows, Table):
        return linking.link(table, {name: c.cells for name, c in rows.columns.items()}, many)
    plain = (
        [name for name in rows[0] if isinstance(rows[0][name], str | int | float)] if rows else []
    )
    cells = {name: [text_of(row[name]).strip() for row in rows] for name in plain}
    return linking.link(table, cells, many) if cells else ()
