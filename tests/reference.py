"""The tables of the builtin reference, written from the declarations themselves.

A page asks for a topic's table with `<!-- builtins: Topic -->`, and `<!-- end -->` closes it.
"""

import re
from collections import defaultdict

import sutra.dialect.builtins  # noqa: F401
from sutra.prelude import PRELUDE

MARKED = re.compile(r"(<!-- builtins: (.*) -->\n)(?s:.*?)(<!-- end -->)")


def topics():
    return {builtin.topic for overloads in PRELUDE.values() for builtin in overloads}


def table(topic):
    """Functions first, then members, then operators. Each group is in the order declared."""
    rows = defaultdict(list)
    for name, overloads in PRELUDE.items():
        doc = next((builtin.doc for builtin in overloads if builtin.doc), "")
        for builtin in overloads:
            doc = builtin.doc or doc
            if builtin.topic == topic:
                kind = 0 if name[0].isalpha() else 1 if name[0] == "." else 2
                rows[kind, name if kind < 2 else "", doc].append(builtin.signature)
    lines = ["", "| builtin | what it does |", "|---|---|"]
    for (_, _, doc), signatures in sorted(rows.items(), key=lambda row: row[0][0]):
        cells = "<br>".join(f"`{signature}`" for signature in signatures), doc
        lines.append("| {} | {} |".format(*(cell.replace("|", "\\|") for cell in cells)))
    return "\n".join([*lines, "", ""])


def filled(page):
    return MARKED.sub(lambda found: found[1] + table(found[2]) + found[3], page)
