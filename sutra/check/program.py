"""Checking a whole program: settings, then declarations, then the top level, then functions."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sutra import ir
from sutra.check import data, nesting, records, statements
from sutra.check.context import Context, Signature, Symbol, TooManyMistakes
from sutra.diagnostics import Diagnostic, SutraError, UsageError, reporting
from sutra.options import Options
from sutra.prelude import algebra
from sutra.source import Source
from sutra.syntax import tree as ast
from sutra.types import CODEBOOK, GRAPH, TABLE, TUPLE, VOID
from sutra.world import World
from sutra_runtime.algebra import binding
from sutra_runtime.faults import Fault, did_you_mean, listing
from sutra_runtime.memory.graph import Graph
from sutra_runtime.substrate import names
from sutra_runtime.substrate.space import open_space


class Module(NamedTuple):
    world: World
    top: ir.Function
    functions: dict[str, ir.Function]
    graphs: list[Graph]


def check(source: Source, program: Sequence[ast.Statement], options: Options) -> Module:
    world, problems = _world(source, program, options)
    cx = Context(world, statements.function)
    cx.diagnostics += problems
    body: list[ir.Statement] = []
    with suppress(TooManyMistakes):
        _declare_data(cx, program, options.sources or {})
        body += records.declare(cx, program)
        _declare_functions(cx, program)
        for node in sorted(program, key=lambda node: not isinstance(node, ast.Roles)):
            if not isinstance(node, ast.Function | ast.Memory | ast.Record | ast.Setting):
                body += statements.statement(cx, node)
        # A bare `tuple` parameter is settled by a caller, so callers go first.
        while waiting := [s for s in cx.signatures.values() if not s.started]:
            for signature in [s for s in waiting if TUPLE not in s.parameters.values()] or waiting[
                :1
            ]:
                statements.function(cx, signature)
        if world.binding is binding.SCHEMES["sign-flip"]:
            for problem in nesting.problems(tuple(body), cx.functions.values()):
                cx.report(problem)
    if cx.diagnostics:
        raise SutraError(sorted(cx.diagnostics, key=lambda d: d.span.start if d.span else 0))
    top = ir.Function("", {}, VOID, cx.body.slots, tuple(body))
    for inner in ir.walk(*top.body, *(step for f in cx.functions.values() for step in f.body)):
        match inner:
            case ir.Apply(operation, (ir.Const(text),)) if operation.run is algebra.embed:
                world.literal_texts[text] = None
    return Module(world, top, cx.functions, [g for g in cx.graphs if isinstance(g, Graph)])


def _world(
    source: Source, program: Sequence[ast.Statement], options: Options
) -> tuple[World, list[Diagnostic]]:
    problems = []
    settings: dict[str, str] = {}
    for node in program:
        if not isinstance(node, ast.Setting):
            continue
        try:
            if node.name in settings:
                raise Fault("declared-twice", f"the {node.name} is set twice")
            if node.name == "binding":
                binding.scheme(node.value.text)
            elif options.substrate is None:
                names.resolve(node.value.text, source.folder)
            settings[node.name] = node.value.text
        except Fault as fault:
            problems.append(Diagnostic.of(fault, node.value.span))
    with reporting(UsageError):
        space = open_space(
            str(options.substrate or settings.get("substrate", names.DEFAULT)),
            raw=options.raw,
            trust_remote_code=options.trust_remote_code,
            base=Path() if options.substrate else source.folder,
        )
        scheme = binding.scheme(options.binding or settings.get("binding", binding.DEFAULT))
    return World(space, scheme), problems


def _declare_data(
    cx: Context, program: Sequence[ast.Statement], sources: Mapping[str, str | Path]
) -> None:
    declared = [node.name.text for node in program if isinstance(node, ast.Memory)]
    for name in sources:
        if name not in declared:
            help = did_you_mean(name, declared) or f"it declares {listing(declared) or 'none'}"
            title = f"the program has no codebook, graph or table `{name}` to give a source"
            raise UsageError([Diagnostic("usage", title, help=help)])
    for node in program:
        if isinstance(node, ast.Memory):
            path = sources.get(node.name.text)
            book = data.load(cx, node, None if path is None else Path(path).expanduser())
            type = {"graph": GRAPH, "table": TABLE}.get(node.kind, CODEBOOK)
            cx.declare(node.name, Symbol(type, node.name.span, book, fixed=f"a {node.kind}"))
            cx.graphs += [book] if type == GRAPH else []


def _declare_functions(cx: Context, program: Sequence[ast.Statement]) -> None:
    for node in program:
        if isinstance(node, ast.Function):
            if node.name.text in cx.records:
                cx.error("declared-twice", f"`{node.name.text}` is also a record", node.name.span)
            if earlier := cx.signatures.get(node.name.text):
                cx.twice(node.name, earlier.node.name.span)
                continue
            parameters = {name.text: cx.resolve(type) for type, name in node.parameters}
            returns = cx.resolve(node.returns, void_ok=True)
            cx.signatures[node.name.text] = Signature(node, parameters, returns)
