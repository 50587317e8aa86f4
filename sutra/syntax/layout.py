"""Laying text out within a width: a group is on one line if it fits, and else is broken."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

WIDTH, INDENT = 100, 4


class Line(NamedTuple):
    """`flat` where its group fits, and otherwise a line's end. With no `flat` it never fits."""

    flat: str | None
    ends: int = 1


class Remark(NamedTuple):
    """A comment after some code. It may run past the width."""

    text: str
    ends_line: bool


class Group(NamedTuple):
    parts: Sequence[Doc]


class Indent(NamedTuple):
    parts: Sequence[Doc]


Doc = str | Line | Remark | Group | Indent | list["Doc"]
SPACE, NOTHING, BREAK, BLANK = Line(" "), Line(""), Line(None), Line(None, 2)

_Task = tuple[Doc, int, bool]  # with its indent, and whether its group is flat


def _inside(doc: Group | Indent | list[Doc]) -> Sequence[Doc]:
    return doc if isinstance(doc, list) else doc.parts


def _fits(group: Group, rest: list[_Task], room: int) -> bool:
    """Whether the group, and what follows it up to the next chance to break, fit on the line."""
    has_ended = False
    for doc, flat in chain([(group, True)], ((doc, flat) for doc, _, flat in reversed(rest))):
        is_own, pending = doc is group, [iter([doc])]
        while pending:
            if (part := next(pending[-1], None)) is None:
                pending.pop()
            elif isinstance(part, Remark):
                has_ended |= part.ends_line or "\n" in part.text
            elif isinstance(part, str | Line):
                text = part if isinstance(part, str) else part.flat if flat else None
                if text is None or (has_ended and text.strip()):
                    return not is_own
                if (room := room - len(text)) < 0:
                    return False
            else:
                pending.append(iter(_inside(part)))
    return True


def render(doc: Doc) -> str:
    pieces: list[str] = []
    tasks: list[_Task] = [(doc, 0, False)]
    column, owed, gap = 0, 0, ""  # the line ends, or else the space, that the next text comes after
    while tasks:
        doc, indent, flat = tasks.pop()
        if isinstance(doc, Line):
            if flat and doc.flat is not None:
                gap = gap or doc.flat
            else:
                owed = max(owed, doc.ends)
        elif isinstance(doc, Remark):
            pieces.append(f" {doc.text}")
            owed, gap = int(doc.ends_line), " "
        elif not isinstance(doc, str):
            room = WIDTH - (indent if owed else column + len(gap))
            flat = flat or (isinstance(doc, Group) and _fits(doc, tasks, room))
            indent += INDENT * isinstance(doc, Indent)
            tasks += [(part, indent, flat) for part in reversed(_inside(doc))]
        elif doc.strip():
            if owed:
                gap, column = "\n" * owed * bool(pieces) + " " * indent, -owed * bool(pieces)
            pieces.append(gap + doc)
            column, owed, gap = column + len(pieces[-1]), 0, ""
        else:
            gap = gap or doc
    return "".join(pieces) + "\n" * bool(pieces)
