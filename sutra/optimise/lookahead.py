"""Letting a loop embed its texts, and search, in batches.

Before some rounds run one by one, the part of the body that leads to an embedding or a snap is
run for all of them together, on a scratch batch. That only fills caches, so it changes no result.
"""

from collections.abc import Callable, Iterator

from sutra.ir import nodes as ir
from sutra.optimise.facts import Facts

Test = Callable[[ir.Statement], bool]

# A short loop over fields is likely to read one bundle, which is decoded only once in any case.
_MANY_ROUNDS = 40
_ROUNDS_OF_ARITHMETIC = 16


def _reads(node: ir.Statement) -> set[int | str]:
    """Slots, and the names of globals."""
    return {part[0] for part in ir.walk(node) if isinstance(part, ir.Load | ir.LoadGlobal)}


def _sets(node: ir.Statement) -> set[int | str]:
    return {part[0] for part in ir.walk(node) if isinstance(part, ir.Store | ir.StoreGlobal)}


def _outermost(node: ir.Statement, is_slow: Test) -> Iterator[ir.Statement]:
    if is_slow(node):
        yield node
    else:
        for part in ir.parts(node):
            yield from _outermost(part, is_slow)


def with_preview(loop: ir.While, body: ir.Block, facts: Facts) -> ir.While:
    """`body` is the loop's own, as it was before any other rewrite."""
    if loop.counter is None:
        return loop
    nodes = list(ir.walk(*body))
    writes = any(map(facts.writes, nodes))  # then a search's answer may not last
    steps = _preview(body, lambda n: facts.is_slow(n) or (facts.searches(n) and not writes), set())
    least = _MANY_ROUNDS if any(map(facts.searches, nodes)) else _ROUNDS_OF_ARITHMETIC
    if any(facts.is_slow(node) or facts.searches_alone(node) for node in nodes):
        least = 2
    is_safe = not any(map(facts.writes, ir.walk(*steps)))
    return loop._replace(preview=steps if is_safe else (), preview_from=least)


def _preview(body: ir.Block, is_slow: Test, needed: set[int | str]) -> ir.Block:
    """What of `body` its slow calls depend on. `needed` is the variables read later, and grows."""
    kept: list[ir.Statement] = []
    for step in reversed(body):
        if isinstance(step, ir.Sequence):
            kept += reversed(_preview(step.steps, is_slow, needed))
            continue
        if isinstance(step, ir.Jump | ir.Return) and needed:  # it guards what comes after it
            kept.append(ir.Jump(leaves=False))
        if isinstance(step, ir.If):
            sides = [_preview(side, is_slow, needed) for side in (step.then, step.otherwise)]
            if any(sides):
                kept.append(ir.If(step.condition, *sides))
                needed |= _reads(step.condition)
            continue
        slow = list(_outermost(step, is_slow))
        inputs = {name for call in slow for name in _reads(call)}
        is_guarded = slow and any(isinstance(n, ir.Choose | ir.While) for n in ir.walk(step))
        for part in [step] if is_guarded or _sets(step) & (needed | inputs) else reversed(slow):
            kept.append(part)
            needed |= _reads(part)
    return tuple(reversed(kept))
