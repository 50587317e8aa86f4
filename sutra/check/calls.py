"""Matching a call's arguments to a function, or to the best overload of a builtin."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sutra.check import hints, misses
from sutra.check.context import Context, Signature, Typed, failed
from sutra.check.convert import ON_DEMAND, apply, attempt, constant, convert, literal
from sutra.core.diagnostics import Diagnostic
from sutra.core.source import Span
from sutra.core.types import ERROR, MATCH, NOTHING, STRING, TUPLE, VARIABLES, VOID, Type
from sutra.ir import nodes as ir
from sutra.ir.operations import REQUIRED, Builtin, Param
from sutra.prelude import PRELUDE
from sutra.syntax import tree as ast
from sutra_runtime.faults import Fault, did_you_mean, listing
from sutra_runtime.memory.codebook import read_only


class Argument(NamedTuple):
    name: ast.Name | None
    value: Typed


Slots = list[tuple[str, Param, Typed | None]]
"""Each parameter in order, with its argument or None for its default."""


def _assign(
    callee: str, params: dict[str, Param], given: Sequence[Argument], span: Span
) -> Slots | Diagnostic:
    def wrong(title: str, at: Span, help: str | None = None) -> Diagnostic:
        takes = listing(f"`{p.type} {name}`" for name, p in params.items()) or "no arguments"
        return Diagnostic("bad-arguments", title, at, help=help or f"`{callee}` takes {takes}")

    names = list(params)
    positional = [name for name in names if not params[name].named]
    bound: dict[str, list[Typed]] = {}
    named = False
    for position, (name, value) in enumerate(given):
        if name:
            named = True
            if name.text not in params:
                title = f"`{callee}` has no parameter `{name.text}`"
                return wrong(title, name.span, did_you_mean(name.text, names))
            if name.text in bound:
                return wrong(f"`{name.text}` is given twice", name.span)
            bound[name.text] = [value]
        elif named:
            return wrong("an argument without a name cannot follow one with a name", value.span)
        elif position < len(positional) or (names and params[names[-1]].many):
            bound.setdefault(names[min(position, len(names) - 1)], []).append(value)
        else:
            return wrong(f"too many arguments for `{callee}`", value.span)
    if missing := [f"`{n}`" for n, p in params.items() if n not in bound and p.default is REQUIRED]:
        return wrong(f"this call of `{callee}` lacks {listing(missing)}", span)
    return [(n, p, value) for n, p in params.items() for value in bound.get(n, [None])]


def assign(
    cx: Context, callee: str, params: dict[str, Param], given: Sequence[Argument], span: Span
) -> Slots | None:
    """Match arguments to the parameters of one signature, or report why they do not."""
    hints.offer_names(cx, params, span)
    slots = _assign(callee, params, given, span)
    if isinstance(slots, Diagnostic):
        cx.report(slots)
        return None
    return slots


def _learn(pattern: Type, actual: Type, variables: dict[Type, Type]) -> None:
    if pattern in VARIABLES:
        if variables.get(pattern, NOTHING) == NOTHING and actual != VOID:
            variables[pattern] = actual
    elif pattern.name == actual.name or (pattern.name, actual.name) == ("list", "array"):
        for inner, known in zip(pattern.args, actual.args, strict=False):
            _learn(inner, known, variables)


def _fill(pattern: Type, variables: dict[Type, Type]) -> Type:
    if pattern.args:
        return Type(pattern.name, tuple([_fill(arg, variables) for arg in pattern.args]))
    return variables.get(pattern, pattern)


class _Fit(NamedTuple):
    misfits: list[tuple[str, Typed, Type]]
    cost: int
    builtin: Builtin
    args: list[Typed]
    params: list[Param]
    returns: Type


def _fit(builtin: Builtin, slots: Slots, span: Span, on_demand: bool) -> _Fit:
    variables: dict[Type, Type] = {}
    for _, param, value in slots:
        if value:
            _learn(param.type, value.type, variables)
    misfits, args, cost = [], [], 0
    for name, param, value in slots:
        wanted = _fill(param.type, variables)
        if value is None:
            args.append(constant(param.default, wanted, span))
        elif fitted := attempt(value, wanted, on_demand):
            args.append(fitted[0])
            cost += fitted[1]
        elif param.embeds and value.type == STRING:
            args.append(apply(PRELUDE["embed"][0], [value], value.span))
            cost += ON_DEMAND
        else:
            misfits.append((name, value, wanted))
    params = [param for _, param, _ in slots]
    return _Fit(misfits, cost, builtin, args, params, _fill(builtin.returns, variables))


def call_builtin(
    cx: Context, name: str, given: Sequence[Argument], span: Span, *, operator: bool = False
) -> Typed:
    """Call the overload of `name` that needs the least converting."""
    if cx.notes and not operator:
        hints.offer_names(
            cx, {n: p for b in PRELUDE[name] for n, p in b.params.items() if p.named}, span
        )
        for builtin in PRELUDE[name]:
            for parameter, (_, value) in zip(builtin.params, given, strict=False):
                if parameter == "relation":
                    hints.offer_relations(cx, given[0].value.book, value.span)
    if any(value.type == ERROR for _, value in given):
        return failed(span)
    shown = name.strip(".()")
    overloads = [b for b in PRELUDE[name] if name[0] != "." or b.is_member_of(given[0].value.type)]
    assigned = [(b, _assign(shown, b.params, given, span)) for b in overloads]
    fits = [_fit(b, slots, span, not operator) for b, slots in assigned if isinstance(slots, list)]
    if not fits:
        cx.report(next(problem for _, problem in assigned if isinstance(problem, Diagnostic)))
        return failed(span)
    best, *others = sorted(fits, key=lambda fit: (len(fit.misfits), fit.cost))
    kinds = [f"`{value.type}`" for _, value in given]
    if best.misfits and operator:
        title = f"`{name}` does not work on {listing(kinds)}"
        if name == "[:]":
            title = (
                f"only a list or a string can be sliced, by `int`s, but this has {listing(kinds)}"
            )
        if name == "[]":
            title = f"{kinds[0]} cannot be indexed by {kinds[1]}"
        return cx.error("type-mismatch", title, span)
    if best.misfits:
        for parameter, value, wanted in best.misfits:
            convert(cx, value, wanted, f"this is `{parameter}` of `{shown}`")
        return failed(span)
    tied = others and not others[0].misfits and others[0].cost == best.cost
    if operator and tied and all(value.type == MATCH for _, value in given):
        help = "say what is meant, with `.label`, `.vector` or `(nodes)`"
        return cx.error(
            "type-mismatch", f"`{name}` on two matches could mean several things", span, help=help
        )
    _verify(cx, best)
    if best.builtin.writes and (book := best.args[0].book) and not book.writable:
        cx.report(Diagnostic.of(read_only(book.name), span))
    result = apply(best.builtin, best.args, span, best.returns)
    if best.builtin.may_miss:
        return misses.insisted_on(result, best.builtin.may_miss)
    return result._replace(expr=ir.Print(result.expr)) if best.builtin.prints else result


def _verify(cx: Context, fit: _Fit) -> None:
    """Check literal arguments against the declared data that they will meet."""
    for param, value in zip(fit.params, fit.args, strict=True):
        if (text := literal(value)) is not None and param.vet:
            try:
                param.vet(text)
            except Fault as fault:
                cx.report(Diagnostic.of(fault, value.span))
        if param.verify is None or text is None:
            continue
        known = fit.args[0].book
        books = [known] if known else cx.graphs if param.each is False else []
        faults = []
        for book in books:
            try:
                if book is None or book.changes or param.verify(book, text) is not None:
                    break
            except Fault as fault:
                faults.append(fault)
        else:
            if faults:
                cx.report(Diagnostic.of(faults[0], value.span))


def operate(cx: Context, symbol: str, operands: Sequence[Typed], span: Span) -> Typed:
    return call_builtin(
        cx, symbol, [Argument(None, value) for value in operands], span, operator=True
    )


def arguments_for(
    cx: Context,
    callee: str,
    types: Mapping[str, Type],
    defaults: Mapping[str, ast.Expr],
    given: Sequence[Argument],
    span: Span,
) -> list[Typed] | None:
    """One for each parameter of a function or a struct, converted to its type."""
    params = {name: Param(type, defaults.get(name, REQUIRED)) for name, type in types.items()}
    if (slots := assign(cx, callee, params, given, span)) is None:
        return None
    return [
        convert(
            cx, value or cx.check_value(cx, p.default), p.type, f"this is `{name}` of `{callee}`"
        )
        for name, p, value in slots
    ]


def call_function(
    cx: Context, signature: Signature, given: Sequence[Argument], span: Span
) -> Typed:
    name, parameters = signature.node.name.text, signature.parameters
    if (args := arguments_for(cx, name, parameters, signature.defaults, given, span)) is None:
        return failed(span)
    parameters |= {
        n: arg.type for (n, t), arg in zip(parameters.items(), args, strict=True) if t == TUPLE
    }
    if signature.returns == TUPLE:
        cx.check_function(cx, signature)
    if signature.returns == TUPLE:
        help = "write its items' types, as in `tuple<string, int>`"
        return cx.error(
            "bad-type", f"the `tuple` that `{name}` returns is not known yet", span, help=help
        )
    return Typed(ir.Call(name, tuple([arg.expr for arg in args]), span), signature.returns, span)
