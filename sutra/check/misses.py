"""Builtins that may find nothing. That is an error, unless `??` handles it."""

from typing import Any

from sutra.check.context import Context, Typed
from sutra.check.convert import apply, constant
from sutra.core.types import BOOL, STRING, VECTOR
from sutra.ir import nodes as ir
from sutra.ir.operations import internal
from sutra.prelude import text
from sutra_runtime.core.arrays import Floats
from sutra_runtime.core.backend import on_host
from sutra_runtime.faults import Fault


def found(outcome: object) -> object:
    if isinstance(outcome, Fault):
        raise outcome
    return outcome


def found_vector(rows: Floats, why: str) -> Floats:
    if not on_host(rows).any(axis=1).all():
        raise Fault("not-found", f"not found: {why}", "handle it with `?? fallback`")
    return rows


def insisted_on(outcome: Typed, why: bool | str) -> Typed:
    type, span = outcome.type, outcome.span
    if type != VECTOR:
        return apply(internal(found, [type], type), [outcome], span)
    insist = internal(found_vector, [VECTOR, STRING], VECTOR, batched=True)
    return apply(insist, [outcome, constant(why, STRING, span)], span)


# For each operation that raises on a miss, the test of its first operand.
_TESTS: dict[Any, Any] = {
    found: lambda outcome: not isinstance(outcome, Fault),
    found_vector: lambda row: bool(row.any()),
    text.number: text.is_number,
}


def hoisted(cx: Context, value: Typed) -> tuple[list[Typed], Typed]:
    """Tests, to be run in turn, and the value as it is once they have all passed.

    A miss counts even inside the builtins that are applied to it, as in `snap(R.read(t), R) ?? ""`.
    """
    tests = []

    def visit(node: ir.Expr, is_top: bool) -> ir.Expr:
        if not isinstance(node, ir.Apply):
            return node
        args = tuple([visit(arg, False) for arg in node.args])
        test = _TESTS.get(node.builtin.run)
        if not test or (node.builtin.run is text.number and not is_top):
            return node._replace(args=args)
        slot, type = cx.new_slot(), node.builtin.owner
        stored = Typed(ir.Store(slot, args[0]), type, node.span)
        tests.append(apply(internal(test, [type], BOOL), [stored], node.span))
        return node._replace(args=(ir.Load(slot), *args[1:]))

    return tests, value._replace(expr=visit(value.expr, True))
