"""Checking that the IR is well formed. It runs after each pass if `SUTRA_VERIFY_IR` is set."""

import os
from collections.abc import Iterator, Mapping

from sutra.ir import nodes as ir


def verified(functions: dict[str, ir.Function], stage: str) -> dict[str, ir.Function]:
    for function in functions.values() if os.environ.get("SUTRA_VERIFY_IR") else ():
        for flaw in flaws(function, functions):
            raise AssertionError(f"after {stage}, `{function.name}` has {flaw}")
    return functions


def flaws(function: ir.Function, functions: Mapping[str, ir.Function]) -> Iterator[str]:
    nodes = list(ir.walk(*function.body))
    written = {*range(len(function.parameters)), *(n.slot for n in nodes if type(n) is ir.Store)}
    if not written <= set(range(function.slots)):
        yield "a slot outside its frame"
    if any(ir.jumps(function.body)):
        yield "a jump outside any loop"
    for node in nodes:
        inner = ir.parts(node)[: 1 if isinstance(node, ir.If | ir.While) else None]
        if not all(isinstance(part, ir.Expr) for part in inner):
            yield "a statement where a value is needed"
        match node:
            case ir.Load(slot) if slot not in written:
                yield "a read of a slot that nothing sets"
            case ir.Call(name, args):
                if name not in functions or len(args) != len(functions[name].parameters):
                    yield f"a call that does not fit `{name}`"
            case ir.Apply(builtin, args):
                takes_more = any(param.many for param in builtin.params.values())
                if len(args) != len(builtin.params) and not takes_more:
                    yield f"{len(args)} arguments for `{builtin.name}`"
            case ir.Once(value) if not all(map(_is_fixed, ir.walk(value))):
                yield "a value that is kept though it may vary"
            case ir.Try(hopeful) if any(map(_has_effect, ir.walk(hopeful))):
                yield "a shortcut with an effect"
            case ir.While(preview=steps) if any(map(_writes, ir.walk(*steps))):
                yield "a write that is run ahead"
            case ir.While(together=steps) if any(map(_lasts, ir.walk(*steps))):
                yield "rounds that run together though one may change another"


def _writes(node: ir.Statement) -> bool:
    return isinstance(node, ir.Apply) and node.builtin.writes


def _lasts(node: ir.Statement) -> bool:
    return _writes(node) or isinstance(node, ir.StoreGlobal | ir.Return)


def _has_effect(node: ir.Statement) -> bool:
    is_impure = isinstance(node, ir.Apply) and not node.builtin.pure
    return is_impure or isinstance(node, ir.Print | ir.StoreGlobal | ir.Call | ir.Step)


def _is_fixed(node: ir.Statement) -> bool:
    return not _has_effect(node) and not isinstance(node, ir.Load | ir.Store)
