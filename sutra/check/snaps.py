"""Giving each plain snap the meaning that its query's origin calls for.

A snap of an embedded text finds only that very entry, and one of a declared role's field reads the
whole bundle. A function whose snaps mean different things for different callers is copied.
"""

from collections.abc import Mapping
from typing import Any

from sutra.check.origins import SNAPS, TEXT, UNDER_A_KEY, Field, Origins, Variant
from sutra.core.types import ENTRIES
from sutra.dialect import builtins as dialect
from sutra.ir import nodes as ir
from sutra.ir.operations import internal
from sutra.prelude import PRELUDE, fields


def specialised(functions: Mapping[str, ir.Function], origins: Origins) -> dict[str, ir.Function]:
    """The functions under their own names, and the copies, whose names end in `ir.PRIME`s."""
    variants = list(origins.variants)
    names: dict[int | None, str] = {number: name for name, number in origins.general.items()}
    pairing = ir.Const(fields.Pairing(list(origins.roles), list(origins.pairs)))
    pending, done = [number for number in names if number is not None], {}

    def name_of(number: int | None, name: str) -> str:
        if number is not None and number not in names:
            names[number] = f"{name}{ir.PRIME}{len(names) - len(functions) + 1}"
            pending.append(number)
        return names.get(number, name)

    for number in pending:
        copy = _Copy(functions[variants[number].name], variants[number], pairing, name_of)
        done[names[number]] = copy.function._replace(name=names[number])
    return done


class _Copy:
    def __init__(self, function: ir.Function, variant: Variant, pairing: ir.Const, name_of: Any):
        self._decisions, self._pairing, self._name_of = dict(variant.decisions), pairing, name_of
        # An `unbind` whose result is snapped later keeps its role and its bundle in two new slots.
        self._kept: dict[int, int] = {}
        for node in ir.walk(*function.body) if self._decisions else ():
            field = self._decisions.get(id(node))
            if isinstance(field, Field) and field.site not in (None, id(ir.parts(node)[0])):
                self._kept.setdefault(field.site or 0, function.slots + 2 * len(self._kept))
        body = [ir.rewrite(step, self._rule) if self._decisions else step for step in function.body]
        slots = function.slots + 2 * len(self._kept)
        self.function = function._replace(slots=slots, body=tuple(body))

    def _rule(self, old: ir.Statement, new: ir.Statement) -> ir.Statement:
        decision = self._decisions.get(id(old))
        if isinstance(new, ir.Call):
            return new._replace(function=self._name_of(decision, new.function))
        if not isinstance(new, ir.Apply):
            return new
        if (slot := self._kept.get(id(old))) is not None:
            return new._replace(args=(ir.Store(slot, new.args[0]), ir.Store(slot + 1, new.args[1])))
        if new.builtin.run not in SNAPS or decision is None:
            return new
        if decision == UNDER_A_KEY:
            is_literal = new.builtin.run is dialect.snap_to_literals
            return new if is_literal else new._replace(builtin=fields.SNAP_UNBOUND)
        query, place = new.args[:2]
        if new.builtin.run is dialect.snap_to_literals:
            place = ir.Apply(internal(dialect.literals, [], ENTRIES), (), new.span)
        if decision == TEXT:
            return new._replace(builtin=fields.SNAP_TEXT, args=(query, place))
        given = self._role_and_bundle(decision, ir.parts(old)[0], query, new)
        how = self._pairing, ir.Const(decision.rotates)
        return new._replace(builtin=fields.SNAP_FIELD, args=(*given, place, *how))

    def _role_and_bundle(
        self, field: Field, written: ir.Statement, query: ir.Expr, snap: ir.Apply
    ) -> tuple[Any, ...]:
        if field.site == id(written):
            return ir.parts(query)
        if field.site:
            return ir.Sequence((query, ir.Load(slot := self._kept[field.site]))), ir.Load(slot + 1)
        # Only the role is known here, but binding the query again gives its bundle back.
        role = ir.Apply(PRELUDE["permutation_key"][0], (ir.Const(min(field.roles)),), snap.span)
        bind = PRELUDE["rotate" if field.rotates else "bind"][0]
        return role, ir.Apply(bind, (role, query), snap.span)
