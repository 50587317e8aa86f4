"""Rules that look at one node and what is under it. Each states its law."""

from collections.abc import Callable
from itertools import groupby
from typing import Any

from sutra.core.types import MATCH, STRING, VECTOR, T
from sutra.ir import nodes as ir
from sutra.ir.operations import Param, internal
from sutra.optimise import fused
from sutra.optimise.facts import Facts, Scope
from sutra.prelude import algebra, memory
from sutra.prelude.collections import list_of_items
from sutra_runtime.algebra.binding import SCHEMES
from sutra_runtime.memory.matches import Matches

Rule = Callable[[ir.Statement, Facts, Scope], ir.Statement | None]

_MAX_INLINED = 40  # nodes
_TEXTS = Param(STRING, each=True)


def is_constant(node: ir.Statement) -> bool:
    return isinstance(node, ir.Const | ir.Once)


def runs(node: ir.Statement, run: object) -> bool:
    return isinstance(node, ir.Apply) and node.builtin.run is run


def inline(node: ir.Statement, facts: Facts, scope: Scope) -> ir.Statement | None:
    """A call of `return e;`, where `e` is short and calls nothing, is a step and then `e`."""
    if not isinstance(node, ir.Call):
        return None
    callee = facts.functions[node.function]
    if len(callee.body) != 1 or not isinstance(callee.body[0], ir.Return):
        return None
    inner = [part for _, part in zip(range(_MAX_INLINED + 1), ir.walk(*callee.body), strict=False)]
    if len(inner) > _MAX_INLINED or any(isinstance(part, ir.Call) for part in inner):
        return None
    theirs = Scope(callee)
    places: list[ir.Expr] = [ir.Load(scope.new_slot(theirs.sets(i))) for i in range(callee.slots)]
    steps: list[ir.Expr] = []
    for slot, arg in enumerate(node.args):
        is_plain = is_constant(arg) or (isinstance(arg, ir.Load) and scope.is_stable(arg.slot))
        if is_plain and theirs.is_stable(slot):
            places[slot] = arg
            steps += [] if _is_harmless(arg) else [arg]
        else:
            steps.append(ir.Store(places[slot][0], arg))  # type: ignore[arg-type]

    def move(_: ir.Statement, part: ir.Statement) -> ir.Statement:
        if isinstance(part, ir.Store):
            return ir.Store(places[part.slot][0], part.value)  # type: ignore[arg-type]
        return places[part.slot] if isinstance(part, ir.Load) else simplify(part, facts, scope)

    return ir.Sequence((*steps, ir.Step(node.span), ir.rewrite(callee.body[0].value, move)))


def once(node: ir.Statement, facts: Facts, scope: Scope) -> ir.Statement | None:
    """A global that is set once, and a pure step on constants, are the same every time."""
    if isinstance(node, ir.LoadGlobal) and node.name in facts.fixed:
        return ir.Once(node)
    if isinstance(node, ir.Apply) and all(map(is_constant, node.args)) and facts.is_pure(node):
        return ir.Once(node) if facts.is_lasting(node) else None
    return None


def _is_harmless(node: ir.Statement) -> bool:
    """Whether it can be run early, or left out, unnoticed."""
    return all(
        isinstance(part, ir.Const | ir.Load | ir.Once)
        or (isinstance(part, ir.Apply) and part.builtin.pure and not part.builtin.may_fail)
        for part in ir.walk(node)
    )


def label_or(node: ir.Statement, facts: Facts, scope: Scope) -> ir.Statement | None:
    """`match ?? text` needs no branch if the text is harmless to work out."""
    match node:
        case ir.Choose(ir.Sequence((ir.Store(_, found), test)), ir.Apply() as label, text) if (
            runs(test, memory.stands) and runs(label, Matches.labels) and _is_harmless(text)
        ):
            either = internal(Matches.labels_or, [MATCH, _TEXTS], STRING, batched=True)
            return ir.Apply(either, (found, text), label.span)
    return None


def _bound_entry(node: ir.Statement, facts: Facts) -> tuple[ir.Expr, Any, ir.Expr] | None:
    """The constant role, the codebook and the label of `bind(role, Book[label])` by sign-flip."""
    match node:
        case ir.Apply(_, (ir.Once() as role, ir.Apply(_, (ir.Const(book), label)) as entry)) if (
            runs(node, algebra.bind)
            and runs(entry, memory.entry)
            and (node.env or facts.env).binding is SCHEMES["sign-flip"]
        ):
            return role, book, label
    return None


def pack_entries(node: ir.Statement, facts: Facts, scope: Scope) -> ir.Statement | None:
    """In a pure bundle, each run of a codebook's entries under constant roles is one gather."""
    if not isinstance(node, ir.Apply) or not runs(node, algebra.bundle):
        return None
    terms = [(part, _bound_entry(part, facts)) for part in node.args]
    if sum(bound is not None for _, bound in terms) < 2 or not all(
        isinstance(part, ir.Const | ir.Once | ir.Load | ir.LoadGlobal) or facts.is_pure(part)
        for part in ir.walk(node)
    ):
        return None
    total: list[ir.Expr] = []  # the sum so far, if any, so that terms add up in the order written
    for _, run in groupby(terms, lambda term: term[1] and id(term[1][1])):
        parts, bounds = zip(*run, strict=True)
        if bounds[0] is None or (total and facts.env.backend.is_torch):  # it may have a gradient
            total = [node._replace(args=(*total, *parts))]
            continue
        roles, books, labels = zip(*bounds, strict=True)
        params: list[Any] = [T, T, *[_TEXTS] * len(labels), *[VECTOR] * len(total)]
        args = fused.masks_of(roles, node.span), ir.Const(books[0]), *labels, *total
        gather = internal(fused.pack_entries, params, VECTOR, batched=True)
        total = [ir.Apply(gather, args, node.span)]
    return ir.Try(total[0], node)


def spread(node: ir.Statement, facts: Facts, scope: Scope) -> ir.Statement | None:
    """A builtin that can take the items of written-out lists needs no list for each row."""
    if not isinstance(node, ir.Apply) or not node.builtin.spread or facts.env.backend.is_torch:
        return None
    lists = [
        arg.args for arg in node.args if isinstance(arg, ir.Apply) and runs(arg, list_of_items)
    ]
    if len(lists) < len(node.args) or len(set(map(len, lists))) > 1:
        return None
    types = (param.type.args[0] for param in node.builtin.params.values())
    params = [Param(type, each=not type.is_stacked) for type in types for _ in lists[0]]
    builtin = internal(node.builtin.spread, params, node.builtin.returns, batched=True)
    return ir.Apply(builtin, sum(lists, ()), node.span)


RULES: tuple[Rule, ...] = (inline, once, label_or, pack_entries, spread)


def simplify(node: ir.Statement, facts: Facts, scope: Scope) -> ir.Statement:
    """The first rule that applies to a node whose parts are already simple."""
    for rule in RULES:
        if (simpler := rule(node, facts, scope)) is not None:
            return simpler
    return node
