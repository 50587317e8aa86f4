"""Common subexpressions: what has been worked out on every path here is read, not done again."""

from collections import ChainMap

from sutra.ir import nodes as ir
from sutra.optimise.facts import Scope
from sutra.optimise.numbering import Numbering, always_run


def share(body: ir.Block, number: Numbering, scope: Scope) -> ir.Block:
    slots: dict[int, int] = {}  # from the place of a first occurrence that is met again
    firsts = ChainMap[int, int]()
    places = 0

    def visit(node: ir.Statement, keep: bool) -> ir.Statement:
        nonlocal places
        if isinstance(node, ir.Once | ir.Try):
            return node
        value = number(node) if isinstance(node, ir.Apply) else None
        if value is not None and value in firsts:
            if firsts[value] not in slots:
                slots[firsts[value]] = scope.new_slot()
            return ir.Load(slots[firsts[value]])
        parts, sure = ir.parts(node), always_run(node)
        new = [visit(part, keep) for part in parts[:sure]]
        split = sure + len(node.then) if isinstance(node, ir.If) else sure + 1
        for branch in (
            [parts[sure:]] if isinstance(node, ir.While) else [parts[sure:split], parts[split:]]
        ):
            if branch:
                firsts.maps.insert(0, {})
                new += [visit(part, keep) for part in branch]
                del firsts.maps[0]
        rebuilt: ir.Expr = ir.with_parts(node, new)
        if value is None:
            return rebuilt
        firsts[value] = places = places + 1
        return ir.Store(slots[places], rebuilt) if keep and places in slots else rebuilt

    for step in body:  # finds out which occurrences are worth keeping
        visit(step, keep=False)
    if not slots:
        return body
    firsts, places = ChainMap(), 0
    return tuple([visit(step, keep=True) for step in body])
