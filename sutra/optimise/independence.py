"""Finding the counted loops whose rounds do not depend on each other.

A round may set its own variables freely. It may change an outer one only by updates such as
`total += x` or `items.append(x)`, and only if nothing else in the loop reads that variable.
"""

from collections import Counter
from collections.abc import Iterator

from sutra.ir import nodes as ir
from sutra.optimise.facts import Facts, Scope
from sutra.optimise.numbering import Numbering

Variable = int | str
_USES = ir.Load, ir.Store, ir.LoadGlobal, ir.StoreGlobal
# An inner loop that updates an outer variable can run only round by round, for all outer rounds.
_ROUNDS_AROUND_A_LOOP = 256


def _uses(body: ir.Block) -> Counter[Variable]:
    return Counter(node[0] for node in ir.walk(*body) if isinstance(node, _USES))


def mark_independent(body: ir.Block, number: Numbering, scope: Scope) -> ir.Block:
    everywhere = _uses(body) + Counter[Variable](range(scope.parameters))

    def mark(steps: ir.Block) -> Iterator[ir.Statement]:
        for step in steps:
            if isinstance(step, ir.If):
                step = ir.If(step.condition, tuple(mark(step.then)), tuple(mark(step.otherwise)))
            elif isinstance(step, ir.While):
                step = _marked(step._replace(body=tuple(mark(step.body))), everywhere, number.facts)
            yield step

    return tuple(mark(body))


def _marked(loop: ir.While, everywhere: Counter[Variable], facts: Facts) -> ir.While:
    if loop.counter is None or any(jump.leaves for jump in ir.jumps(loop.body)):
        return loop
    body = tuple(s for s in loop.body if not (isinstance(s, ir.Store) and s.slot == loop.counter))
    nodes, uses = list(ir.walk(*body)), _uses(body)
    calls = [node.function for node in nodes if isinstance(node, ir.Call)]
    if any(isinstance(node, ir.Return) or facts.writes(node) for node in nodes):
        return loop
    stored = {node[0] for node in nodes if isinstance(node, ir.Store | ir.StoreGlobal)}
    outer = {v for v in stored if isinstance(v, str) or uses[v] < everywhere[v]}
    if calls and not facts.global_users(frozenset(outer)).isdisjoint(calls):
        return loop
    together = tuple(_deferring(body, outer))
    if not outer.isdisjoint(_uses(together)):
        return loop
    inner = (node for node in ir.walk(*together) if isinstance(node, ir.While))
    is_around = any(isinstance(node, ir.Update) for node in ir.walk(*inner))
    least = max(loop.preview_from, _ROUNDS_AROUND_A_LOOP * is_around)
    return loop._replace(together=together, together_from=least)


def _deferring(body: ir.Block, outer: set[Variable]) -> Iterator[ir.Statement]:
    for step in body:
        match step:
            case ir.Sequence(steps):
                yield from _deferring(steps, outer)
            case ir.If(condition, then, otherwise):
                yield ir.If(condition, *(tuple(_deferring(s, outer)) for s in (then, otherwise)))
            case ir.While() if not outer.isdisjoint(_uses(step.body)):
                yield step._replace(
                    body=tuple(_deferring(step.body, outer)), together=(), preview=()
                )
            case ir.Store(variable, ir.Apply() as new) | ir.StoreGlobal(
                variable, ir.Apply() as new
            ) if variable in outer and _updates(variable, new):
                yield ir.Update(variable, new)
            case ir.Const() | ir.Load():
                pass
            case _:
                yield step


def _updates(variable: Variable, step: ir.Apply) -> bool:
    old = step.args[0] if len(step.args) > 1 and not step.builtin.searches else None
    return isinstance(old, ir.Load | ir.LoadGlobal) and old[0] == variable
