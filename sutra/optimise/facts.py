"""What the rewrites need to know of a program, and of the function in hand."""

from collections import Counter
from collections.abc import Mapping

from sutra import ir
from sutra.prelude.builtin import COSTS
from sutra.prelude.fields import SNAP_FIELD
from sutra.types import BOOKS, ENTRIES, MATCH, NODES, VOID
from sutra.world import World

_FROM_MEMORY = (*BOOKS, ENTRIES, MATCH, NODES)


def _varies(node: ir.Apply) -> bool:
    """A literal's answer is remembered after the first time."""
    return not all(isinstance(arg, ir.Const) for arg in node.args)


def _looks_up(node: ir.Apply) -> bool:
    """Whether its result may depend on what is in a store, if it is given one."""
    types = (param.type for param in node.builtin.params.values())
    return not node.builtin.topic or any(t.holds(kind) for t in types for kind in _FROM_MEMORY)


class Facts:
    def __init__(
        self, world: World, functions: Mapping[str, ir.Function], inherits_stores: bool
    ) -> None:
        self.world, self.functions = world, functions
        nodes = [node for function in functions.values() for node in ir.walk(*function.body)]
        sets = Counter(node.name for node in nodes if isinstance(node, ir.StoreGlobal))
        self.fixed = {name for name, count in sets.items() if count == 1}
        self.writes = ir.applying(functions, lambda node: node.builtin.writes)
        self.is_slow = ir.applying(functions, lambda node: node.builtin.slow and _varies(node))
        self.searches = ir.applying(functions, lambda node: node.builtin.searches)
        self.searches_alone = ir.applying(
            functions, lambda node: node.builtin.searches and node.builtin is not SNAP_FIELD
        )
        self._globals_change = inherits_stores or "" in ir.store_users(functions)

    def is_pure(self, node: ir.Statement, amid_writes: bool = False) -> bool:
        """Whether, within one call, this gives the same for the same arguments, and no more."""
        if not isinstance(node, ir.Apply):
            return False
        if node.builtin.returns == VOID or node.builtin.run in COSTS:  # it counts as steps
            return False
        return not (amid_writes and (_looks_up(node) or any(map(ir.is_store, node.args))))

    def is_lasting(self, node: ir.Apply) -> bool:
        """Whether a pure step on constants gives the same in every call."""
        if any(map(ir.is_store, node.args)):
            return False
        has_global = (isinstance(part, ir.LoadGlobal) for part in ir.walk(node))
        return not (self._globals_change and _looks_up(node) and any(has_global))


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
