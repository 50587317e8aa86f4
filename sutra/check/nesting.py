"""Finding hand-written sign-flip nesting that cancels or collides.

Sign-flip binding commutes and is its own inverse, so a filler is marked only by which roles it is
under an odd number of times. This follows variables that are set just once; others are opaque.
"""

from collections import Counter
from collections.abc import Iterable

from sutra.core.diagnostics import Diagnostic
from sutra.ir import nodes as ir
from sutra.prelude import algebra

Path = tuple[int, ...]
"""The roles that a filler is under, outermost first, each as a number."""
Variable = tuple[str, int] | str

_MAX_PATHS = 256
_PASSING_ON = ("bundle", "+", "-", "normalize")
_INSTEAD = "nest with `rotate`, or use a record"


def problems(top: ir.Block, functions: Iterable[ir.Function]) -> list[Diagnostic]:
    bodies = [("", 0, top), *((f.name, len(f.parameters), f.body) for f in functions)]
    nodes = [(name, list(ir.walk(*body))) for name, _, body in bodies]
    sets = Counter[Variable]((name, slot) for name, count, _ in bodies for slot in range(count))
    values: dict[Variable, ir.Expr] = {}
    for name, walked in nodes:
        for node in walked:
            if isinstance(node, ir.Store | ir.StoreGlobal):
                variable = (name, node.slot) if isinstance(node, ir.Store) else node.name
                sets[variable] += 1
                values[variable] = node.value
    finder = _Finder(sets, values)
    for name, walked in nodes:
        for node in walked:
            if isinstance(node, ir.Apply):
                finder.paths(name, node)
    return finder.problems


class _Finder:
    def __init__(self, sets: Counter[Variable], values: dict[Variable, ir.Expr]) -> None:
        self._sets, self._values = sets, values
        self._paths: dict[int, list[Path]] = {}
        self._roles: dict[int, int] = {}
        self._numbers: dict[object, int] = {}
        self.problems: list[Diagnostic] = []

    def _definition(self, function: str, node: ir.Expr) -> tuple[Variable | None, ir.Expr | None]:
        """The variable that `node` reads, if it never changes, and what it was set to, if known."""
        if not isinstance(node, ir.Load | ir.LoadGlobal):
            return None, None
        variable = (function, node.slot) if isinstance(node, ir.Load) else node.name
        return (variable, self._values.get(variable)) if self._sets[variable] == 1 else (None, None)

    def _role(self, function: str, node: ir.Expr) -> int:
        """Equal numbers for expressions that are surely the same vector."""
        if id(node) not in self._roles:
            variable, value = self._definition(function, node)
            key: object = variable or id(node)
            match value or node:
                case ir.Apply(builtin, (ir.Const(str(text)),)):
                    key = builtin.run, text
            self._roles[id(node)] = self._numbers.setdefault(key, len(self._numbers))
        return self._roles[id(node)]

    def paths(self, function: str, node: ir.Expr) -> list[Path]:
        """The paths of the fillers that `node` is known to hold."""
        if id(node) not in self._paths:
            self._paths[id(node)] = []
            self._paths[id(node)] = self._trace(function, node)[:_MAX_PATHS]
        return self._paths[id(node)]

    def _trace(self, function: str, node: ir.Expr) -> list[Path]:
        variable, value = self._definition(function, node)
        if value:
            return self.paths("" if isinstance(variable, str) else function, value)
        if not isinstance(node, ir.Apply):
            return []
        if node.builtin.run is algebra.bind:
            role = self._role(function, node.args[0])
            inner = self.paths(function, node.args[1])
            if any(role in path for path in inner):
                title = "this binds a role over itself, which cancels under sign-flip"
                help = f"{_INSTEAD}; to take the filler out, write `unbind`"
                self.problems.append(Diagnostic("roles-cancel", title, node.span, help=help))
                return []
            return [(role,), *((role, *path) for path in inner if len(path) < 16)]
        if node.builtin.name not in _PASSING_ON and node.builtin.name != "list_of_items":
            return []
        paths = dict.fromkeys(path for arg in node.args for path in self.paths(function, arg))
        if node.builtin.name != "list_of_items" and len({frozenset(path) for path in paths}) < len(
            paths
        ):
            title = "this holds the same roles nested in two orders, which collide under sign-flip"
            self.problems.append(Diagnostic("roles-collide", title, node.span, help=_INSTEAD))
            return []
        return list(paths)
