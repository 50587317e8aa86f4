"""Telling which expressions surely have the same value."""

from sutra.ir import nodes as ir
from sutra.optimise.facts import Facts, Scope

_BY_VALUE = (str, int, float, bool, type(None))


class Numbering:
    """Gives equal numbers to pure expressions that are alike, over constants and stable slots."""

    def __init__(self, facts: Facts, scope: Scope, amid_writes: bool) -> None:
        self.facts, self._scope, self._amid_writes = facts, scope, amid_writes
        self._numbers: dict[object, int] = {}
        self._known: dict[int, tuple[ir.Statement, int | None]] = {}

    def __call__(self, node: ir.Statement) -> int | None:
        if id(node) not in self._known:
            key = self._key(node)
            number = None if key is None else self._numbers.setdefault(key, len(self._numbers))
            self._known[id(node)] = node, number  # the node is kept, so that its id is too
        return self._known[id(node)][1]

    def _key(self, node: ir.Statement) -> object:
        match node:
            case ir.Const(value):
                return ("constant", repr(value) if type(value) in _BY_VALUE else id(value))
            case ir.Load(slot) if self._scope.is_stable(slot):
                return ("slot", slot)
            case ir.Once(ir.LoadGlobal(name)):
                return ("global", name)
            case ir.Once(value):
                return ("once", self(value))
            case ir.Apply(builtin, args, _, env) if self.facts.is_pure(node, self._amid_writes):
                numbers = [self(arg) for arg in args]
                return None if None in numbers else (builtin.run, builtin.returns, env, *numbers)
        return None


def always_run(node: ir.Statement) -> int:
    """How many of a node's first parts run whenever it does."""
    if isinstance(node, ir.Choose | ir.If | ir.While):
        return 1
    return 0 if isinstance(node, ir.Try | ir.Once) else len(ir.parts(node))
