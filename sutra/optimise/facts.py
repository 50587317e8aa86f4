"""What the rewrites need to know of a program, and of the function in hand."""

from collections import Counter
from collections.abc import Mapping
from functools import cache

from sutra.ir import nodes as ir
from sutra.values.environment import Environment


def _varies(node: ir.Apply) -> bool:
    """A literal's answer is remembered after the first time."""
    return not all(isinstance(arg, ir.Const) for arg in node.args)


class Facts:
    def __init__(
        self, env: Environment, functions: Mapping[str, ir.Function], inherits_stores: bool
    ) -> None:
        self.env, self.functions = env, functions
        nodes = [node for function in functions.values() for node in ir.walk(*function.body)]
        sets = Counter(node.name for node in nodes if isinstance(node, ir.StoreGlobal))
        self.fixed = {name for name, count in sets.items() if count == 1}
        self.writes = ir.applying(functions, lambda node: node.builtin.writes)
        self.writers = {n for n, f in functions.items() if any(map(self.writes, ir.walk(*f.body)))}
        self.is_slow = ir.applying(functions, lambda node: node.builtin.slow and _varies(node))
        self.searches = ir.applying(functions, lambda node: node.builtin.searches)
        self.searches_alone = ir.applying(
            functions, lambda node: node.builtin.searches and not node.builtin.decodes
        )
        self.global_users = cache(self._global_users)
        self._globals_change = inherits_stores or "" in ir.store_users(functions)

    def _global_users(self, variables: frozenset[int | str]) -> set[str]:
        """The functions that may set any global, or read one of these."""
        return ir.reaching(
            self.functions,
            lambda node: (
                isinstance(node, ir.StoreGlobal)
                or (isinstance(node, ir.LoadGlobal) and node.name in variables)
            ),
        )

    def is_pure(self, node: ir.Statement, amid_writes: bool = False) -> bool:
        """Whether, within one call, this gives the same for the same arguments, and no more."""
        if not isinstance(node, ir.Apply) or not node.builtin.pure:
            return False
        return not (amid_writes and (node.builtin.reads_memory or any(map(ir.is_store, node.args))))

    def is_lasting(self, node: ir.Apply) -> bool:
        """Whether a pure step on constants gives the same in every call."""
        if any(map(ir.is_store, node.args)):
            return False
        has_global = (isinstance(part, ir.LoadGlobal) for part in ir.walk(node))
        return not (self._globals_change and node.builtin.reads_memory and any(has_global))


class Scope:
    """One function's slots."""

    def __init__(self, function: ir.Function) -> None:
        self.slots, self.parameters = function.slots, len(function.parameters)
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
