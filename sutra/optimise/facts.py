"""What the rewrites need to know of a program, and of the function in hand."""

from collections import Counter
from collections.abc import Mapping

from sutra import ir
from sutra.prelude.builtin import COPYING
from sutra.types import BOOKS, ENTRIES, MATCH, NODES, VOID
from sutra.world import World

_FROM_MEMORY = (*BOOKS, ENTRIES, MATCH, NODES)


def _is_slow(node: ir.Apply) -> bool:
    """A literal's answer is remembered after the first time."""
    return node.builtin.slow and not all(isinstance(arg, ir.Const) for arg in node.args)


class Facts:
    def __init__(
        self, world: World, functions: Mapping[str, ir.Function], has_stores: bool
    ) -> None:
        self.world, self.functions = world, functions
        self._has_stores = has_stores
        nodes = [node for function in functions.values() for node in ir.walk(*function.body)]
        sets = Counter(node.name for node in nodes if isinstance(node, ir.StoreGlobal))
        self.fixed = {name for name, count in sets.items() if count == 1}
        self.writes = ir.reaching(functions, lambda node: node.builtin.writes)
        self.is_slow = ir.reaching(functions, _is_slow)

    def is_pure(self, node: ir.Statement) -> bool:
        """Whether this step gives the same for the same arguments, and does nothing else."""
        if not isinstance(node, ir.Apply):
            return False
        builtin = node.builtin
        if builtin.returns == VOID or builtin.run in COPYING:  # copying counts as steps
            return False
        types = (param.type for param in builtin.params.values())
        looks = any(type.holds(kind) for type in types for kind in _FROM_MEMORY) or any(
            isinstance(arg, ir.Const) and getattr(arg.value, "changes", False) for arg in node.args
        )
        return not (self._has_stores and (looks or not builtin.topic))


class Scope:
    """One function's slots."""

    def __init__(self, function: ir.Function) -> None:
        self.slots = function.slots
        self._sets = Counter(range(len(function.parameters)))
        self._sets.update(n.slot for n in ir.walk(*function.body) if isinstance(n, ir.Store))

    def is_stable(self, slot: int) -> bool:
        """Whether one statement sets it. In a loop that runs again, but before any read."""
        return self._sets[slot] == 1

    def new_slot(self, sets: int = 1) -> int:
        self._sets[self.slots] = sets
        self.slots += 1
        return self.slots - 1

    def sets(self, slot: int) -> int:
        return self._sets[slot]
