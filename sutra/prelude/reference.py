"""The builtin reference page, written from the prelude itself."""

from collections import defaultdict

from sutra.prelude import PRELUDE, TOPICS

_INTRODUCTION = """# Builtins

Generated from `sutra/prelude` by `scripts/test tests/test_docs.py --update`.

A parameter with `=` or `?` may be left out. `T`, `K` and `V` stand for any type. `entries` is a
codebook, a graph, `nodes`, or a list of strings or of vectors.
"""


def reference() -> str:
    rows: dict[str, dict[tuple[str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, overloads in PRELUDE.items():
        doc = next((builtin.doc for builtin in overloads if builtin.doc), "")
        for builtin in overloads:
            doc = builtin.doc or doc
            rows[builtin.topic][name, doc].append(builtin.signature)
    lines = [_INTRODUCTION]
    for topic in (module.builtin.title for module in TOPICS):
        lines += [f"## {topic}\n", "| builtin | |", "|---|---|"]
        for (_, doc), signatures in sorted(rows[topic].items(), key=lambda row: row[0][0].lower()):
            cells = "<br>".join(f"`{signature}`" for signature in signatures), doc
            lines.append("| {} | {} |".format(*(cell.replace("|", "\\|") for cell in cells)))
        lines.append("")
    return "\n".join(lines)
