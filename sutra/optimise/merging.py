"""Merging the snaps of one codebook into one search.

The merged search is only tried, where the first snap stood. If anything in it fails, each snap is
done in its own place, so faults come when and where they would have.
"""

from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter

from sutra.core.types import VECTOR, T
from sutra.ir import nodes as ir
from sutra.ir.operations import internal
from sutra.optimise import fused
from sutra.optimise.facts import Scope
from sutra.optimise.numbering import Numbering, always_run
from sutra.optimise.rules import is_constant

_MAX_MERGED = 256


def _in_order(node: ir.Statement) -> Iterator[ir.Statement]:
    """The steps that always run, as they finish."""
    parts, sure = ir.parts(node), always_run(node)
    for part in parts[:sure]:
        if not isinstance(node, ir.While):
            yield from _in_order(part)
    yield node


def _groups(body: ir.Block, number: Numbering) -> list[list[ir.Apply]]:
    """Snaps of one place, whose queries can all be worked out when the first one's is."""
    open_groups: dict[object, tuple[int, list[ir.Apply]]] = {}
    groups, set_at, time = [], defaultdict[int, int](int), 0
    for step in body:
        for node in _in_order(step):
            time += 1
            if isinstance(node, ir.Store):
                set_at[node.slot] = time
            if not isinstance(node, ir.Apply) or not node.builtin.merges:
                continue
            if number(node) is None or not all(map(is_constant, node.args[1:])):
                continue
            key = node.builtin.run, *map(number, node.args[1:])
            ready = max(
                (set_at[n.slot] for n in ir.walk(node) if isinstance(n, ir.Load)), default=0
            )
            start, group = open_groups.get(key, (0, []))
            if not group or ready > start or len(group) == _MAX_MERGED:
                open_groups[key] = time, (group := [])
                groups.append(group)
            group.append(node)
        if isinstance(step, ir.If | ir.While):  # rows may leave there, and need no more
            open_groups.clear()
    return [group for group in groups if len(group) > 1]


def _search(group: list[ir.Apply]) -> ir.Apply:
    snap, *_ = group
    params = [T, *[p.type for p in snap.builtin.params.values()][1:], *[VECTOR] * len(group)]
    args = ir.Const(snap.builtin), *snap.args[1:], *(each.args[0] for each in group)
    return ir.Apply(internal(fused.snap_all, params, T, batched=True), args, snap.span)


def merge(body: ir.Block, number: Numbering, scope: Scope) -> ir.Block:
    changes: dict[int, ir.Expr] = {}
    for group in _groups(body, number):
        whole, slots = scope.new_slot(), [scope.new_slot() for _ in group]
        nothing = ir.Const((None,) * len(group))
        steps = [ir.Store(whole, ir.Try(_search(group), nothing))]
        for i, (slot, snap) in enumerate(zip(slots, group, strict=True)):
            part = internal(itemgetter(i), [T], T)._replace(name=f"part{i}")
            steps.append(ir.Store(slot, ir.Apply(part, (ir.Load(whole),), snap.span)))
            changes[id(snap)] = ir.Try(ir.Load(slot), snap)
        changes[id(group[0])] = ir.Sequence((*steps, changes[id(group[0])]))

    def change(node: ir.Statement) -> ir.Statement:
        match node:
            case ir.If(condition, then, otherwise):
                sides = (merge(side, number, scope) for side in (then, otherwise))
                return ir.If(change(condition), *sides)  # type: ignore[arg-type]
            case ir.While():
                return node._replace(body=merge(node.body, number, scope))
        if id(node) in changes or not changes or isinstance(node, ir.Once):
            return changes.get(id(node), node)
        changed: ir.Statement = ir.with_parts(node, [change(part) for part in ir.parts(node)])
        return changed

    return tuple(map(change, body))
