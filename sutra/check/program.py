"""Checking a whole program: its declarations, then its top level, then its functions."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from sutra.check import (
    data,
    defaults,
    expressions,
    misuse,
    nesting,
    records,
    snaps,
    spaces,
    statements,
    structs,
)
from sutra.check.catalog import Catalog
from sutra.check.context import Context, Signature, TooManyMistakes
from sutra.check.notes import Notes
from sutra.check.origins import Origins
from sutra.core.diagnostics import Diagnostic
from sutra.core.types import TUPLE, VOID
from sutra.dialect.axons import Axons
from sutra.ir import nodes as ir
from sutra.prelude import algebra
from sutra.syntax import tree as ast
from sutra_runtime.algebra import binding
from sutra_runtime.substrate.external import ExternalSpace

LAST = "_"


def check(
    program: Sequence[ast.Statement],
    catalog: Catalog,
    earlier: Context | None = None,
    last: ast.Expr | None = None,
    notes: Notes | None = None,
) -> tuple[Context, dict[str, ir.Function], spaces.Homes]:
    """Mistakes are left in the context. The top level is the function with no name.

    A cell goes on from an `earlier` one, and keeps the value of its `last` part as `LAST`.
    """
    env = catalog.env
    cx = Context(env, catalog.files, statements.function, expressions.value, Axons(program))
    cx.notes = notes
    if earlier:
        cx.inherit(earlier, _renewed(program))
    body = _walk(cx, program, catalog, last)
    functions = {"": ir.Function("", {}, VOID, cx.body.slots, tuple(body)), **cx.functions}
    if not cx.diagnostics:
        cx.origins = Origins(functions, cx.origins)
        cx.diagnostics += dict.fromkeys(misuse.problems(cx.origins))
        functions = snaps.specialised(functions, cx.origins)
    if cx.diagnostics or not (concepts := catalog.concepts):
        return cx, functions, {}
    known = {
        s.place for s in cx.inherited.values() if isinstance(s.place, str) and s.type.holds_vectors
    }
    inferred = spaces.Inference(
        env,
        concepts,
        functions,
        {place: cx.homes.get(place, env) for place in known} if earlier else None,
    )
    cx.diagnostics, cx.homes = inferred.problems, inferred.global_homes()
    return cx, {name: inferred.placed(f) for name, f in functions.items()}, inferred.homes()


def _renewed(program: Sequence[ast.Statement]) -> set[str]:
    data = [
        node
        for node in program
        if isinstance(node, ast.Memory | ast.Rows | ast.Record | ast.Struct)
    ]
    return {name.text for n in data for name in (n.name, getattr(n, "row_type", None)) if name}


def _walk(
    cx: Context, program: Sequence[ast.Statement], catalog: Catalog, last: ast.Expr | None
) -> list[ir.Statement]:
    body: list[ir.Statement] = []
    with suppress(TooManyMistakes):
        for problem in catalog.problems:
            cx.report(problem)
        for kind in (ast.Rows, ast.Memory):
            for declaration in (node for node in program if isinstance(node, kind)):
                data.declare(cx, declaration, catalog)
        for node in program:
            if isinstance(node, ast.Variable) and node.constant and node.value:
                cx.constants[node.name.text] = node.value
        body += records.declare(cx, program)
        structs.declare(cx, program)
        _declare_functions(cx, program)
        for node in sorted(program, key=lambda node: not isinstance(node, ast.Roles)):
            if isinstance(node, ast.Roles) or not isinstance(node, ast.Declaration):
                body += statements.statement(cx, node)
        if last:
            value, name = expressions.check(cx, last), ast.Name(last.span, LAST)
            body.append(
                value.expr if value.type == VOID else cx.define(name, value.type, value.expr)
            )
        # A bare `tuple` parameter is settled by a caller, so callers go first.
        while waiting := [s for s in cx.signatures.values() if not s.started]:
            settled = [s for s in waiting if TUPLE not in s.parameters.values()]
            for signature in settled or waiting[:1]:
                statements.function(cx, signature)
        if cx.env.binding is binding.SCHEMES["sign-flip"]:
            for problem in nesting.problems(tuple(body), cx.functions.values()):
                cx.report(problem)
        _note_embeddings(cx, [*body, *(step for f in cx.functions.values() for step in f.body)])
    return body


def _note_embeddings(cx: Context, steps: Sequence[ir.Statement]) -> None:
    for node in ir.walk(*steps):
        if isinstance(node, ir.Apply) and node.builtin.run is algebra.embed:
            if isinstance(cx.env.space, ExternalSpace):
                cx.report(Diagnostic.of(cx.env.space.refusal(), node.span))
            elif isinstance(text := node.args[0], ir.Const):
                cx.env.literal_texts[text.value] = None


def _declare_functions(cx: Context, program: Sequence[ast.Statement]) -> None:
    for node in program:
        if isinstance(node, ast.Function):
            if node.name.text in cx.records:
                cx.error("declared-twice", f"`{node.name.text}` is also a record", node.name.span)
            if node.name.text in cx.defaults:
                cx.error("declared-twice", f"`{node.name.text}` is also a struct", node.name.span)
            if earlier := cx.signatures.get(node.name.text):
                cx.twice(node.name, earlier.node.name.span)
                continue
            parameters = {name.text: cx.resolve(type) for type, name, _ in node.parameters}
            returns = cx.resolve(node.returns, void_ok=True)
            cx.signatures[node.name.text] = signature = Signature(node, parameters, returns)
            signature.defaults = defaults.checked(cx, node.parameters, parameters)
            for before, (_, name, default) in pairwise(node.parameters):
                if before.default and not default:
                    title = f"`{name.text}` needs a default, as it follows a parameter with one"
                    cx.error("bad-default", title, name.span)
            cx.note(node.name, signature.__str__, definition=node.name.span)
