"""Leaving notes for an editor about calls and members."""

from collections.abc import Mapping, Sequence

from sutra.check.context import Context
from sutra.check.notes import Choice
from sutra.core.source import Span
from sutra.ir.operations import Builtin, Param
from sutra.prelude import PRELUDE
from sutra.syntax import tree as ast
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.graph import BACKWARDS, Graph


def note_builtin(cx: Context, name: ast.Name, overloads: Sequence[Builtin]) -> None:
    docs = "\n\n".join(dict.fromkeys(builtin.doc for builtin in overloads if builtin.doc))
    cx.note(name, lambda: "\n".join(builtin.signature for builtin in overloads), docs)


def offer_in_scope(cx: Context, name: ast.Name) -> None:
    cx.offer(name.span, lambda: cx.choices(name.span, name.text.rpartition(".")[0]))


def note_callee(cx: Context, name: ast.Name) -> None:
    offer_in_scope(cx, name)
    if signature := cx.signatures.get(cx.files.full(*name)):
        cx.note(name, lambda: str(signature), definition=signature.node.name.span)
    elif not cx.declared_type(name) and name.text in PRELUDE:
        note_builtin(cx, name, PRELUDE[name.text])


def offer_members(cx: Context, name: ast.Name, members: Sequence[str]) -> None:
    kinds = ("field", "function")
    cx.offer(
        name.span, lambda: (Choice(m.removesuffix("()"), kinds[m.endswith("()")]) for m in members)
    )


def offer_names(cx: Context, params: Mapping[str, Param], span: Span) -> None:
    cx.offer(span, lambda: (Choice(f"{n}: ", "field", str(p.type)) for n, p in params.items()))


def offer_relations(cx: Context, known: Codebook | None, span: Span) -> None:
    graphs = [
        g for g in ([known] if known else cx.graphs) if isinstance(g, Graph) and not g.changes
    ]
    names = (mark + name for mark in ("", BACKWARDS) for g in graphs for name in g.relation_names())
    cx.offer(span, lambda: (Choice(name, "value") for name in names))
