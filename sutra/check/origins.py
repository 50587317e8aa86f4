"""Where each vector may have come from, followed through variables, lists, calls and returns.

That tells which snaps ask about an embedded text, which ask about a field of a bundle, and which
codebooks each declared role is used with. A function is followed once for each way it is called.
"""

from collections import ChainMap
from collections.abc import Mapping
from typing import Any, NamedTuple, assert_never

from sutra.core.source import Span
from sutra.core.types import ENTRIES, GENERIC, SCALARS, STRING, VECTOR, VOID, Type, list_of
from sutra.dialect import builtins as dialect
from sutra.ir import nodes as ir
from sutra.prelude import algebra, collections, graphs, maps, memory
from sutra.prelude.fields import LITERALS, Pair, Place
from sutra_runtime.memory.codebook import MEANING, Book

TEXT, OTHER, UNDER_A_KEY = "text", "other", "under a key"
SPELT, SCALED = "a spelling", "an embedded text times a number"
# Whether each binds or unbinds by rotation, whatever the program's scheme.
BINDS = {algebra.bind: False, algebra.rotate: True}
UNBINDS = {algebra.unbind: False, algebra.unrotate: True}
SNAPS = (memory.snap_vector, dialect.snap_to_literals)

_PLAIN = (ir.Const(None),), (ir.Const(None), ir.Const(MEANING))  # no `at_least:` or `by:`
_MOST_NESTED_CALLS = 200
_SPARE_VISITS = 100_000


class Key(NamedTuple):
    """A text's vector, or an entry, that is used as a role. With no `label`, any one."""

    is_entry: bool
    label: str | None


class Field(NamedTuple):
    """What was unbound under one of these roles, or if `is_open`, under any."""

    rotates: bool
    roles: frozenset[str]
    is_open: bool
    site: int | None  # the `unbind`, while it is sure to be the last run of it that gave this


class Origin(NamedTuple):
    """Of a vector, of the vectors in a list or map, or of a place to search."""

    kind: str | Field | None = None  # what it surely is; None if it holds no vector, or zero
    roles: frozenset[str] = frozenset()  # the declared roles that it may be
    places: frozenset[Place] = frozenset()  # that it may be, or be an entry of
    is_open: bool = False  # whether it may be a role or a place that cannot be told here
    label: str | None = None  # if it is one text's vector or one entry, which
    keys: frozenset[Key] = frozenset()  # the texts and entries that its parts may be bound under
    marks: frozenset[str] = frozenset()  # whether it may be `SPELT` or `SCALED`

    def __or__(self, other: Origin) -> Origin:
        if self == other:
            return self
        a, b = self.moved().kind, other.moved().kind
        if isinstance(a, Field) and isinstance(b, Field) and a.rotates == b.rotates:
            a = b = Field(a.rotates, a.roles | b.roles, a.is_open or b.is_open, None)
        kind = (a or b) if a == b or None in (a, b) else OTHER
        is_open = self.is_open or other.is_open
        labels = {origin.label for origin in (self, other) if origin.kind}
        label = labels.pop() if len(labels) == 1 else None
        roles, places = self.roles | other.roles, self.places | other.places
        return Origin(
            kind, roles, places, is_open, label, self.keys | other.keys, self.marks | other.marks
        )

    @property
    def key(self) -> Key | None:
        """What it surely is as a role, if that is a text's vector or an entry."""
        books = [place for place in self.places if isinstance(place, Book) and place.has_offsets]
        if self.kind == TEXT or (self.kind == OTHER and books and not (self.roles or self.is_open)):
            return Key(self.kind != TEXT, self.label)
        return None

    def moved(self) -> Origin:
        """As it is once it may have outlived the run of the `unbind` that gave it."""
        if isinstance(self.kind, Field) and self.kind.site:
            return self._replace(kind=self.kind._replace(site=None))
        return self


NOTHING, UNKNOWN = Origin(), Origin(OTHER, is_open=True)
ANY = Key(False, "")  # stands for a role that cannot be told here


class Variant(NamedTuple):
    """A function as it is for some arguments: what its snaps ask, and its calls' variants."""

    name: str
    decisions: frozenset[tuple[int, Any]]  # by the node's `id`


class Origins:
    """`earlier` is what was found for the cells that these functions follow."""

    def __init__(self, functions: Mapping[str, ir.Function], earlier: Origins | None) -> None:
        self.functions = functions
        self.globals: dict[str, Origin] = dict(earlier.globals if earlier else {})
        self.roles: dict[str, None] = dict(earlier.roles if earlier else {})
        self.pairs: dict[Pair, None] = dict(earlier.pairs if earlier else {})
        self.bound: set[Key] = set(earlier.bound if earlier else ())
        nodes = {name: list(ir.walk(*function.body)) for name, function in functions.items()}
        everything = [(name, node) for name, own in nodes.items() for node in own]
        self.called = {node.function for _, node in everything if isinstance(node, ir.Call)}
        self.shared = {n.name for name, n in everything if name and isinstance(n, ir.StoreGlobal)}
        self._sizes = {name: len(own) for name, own in nodes.items()}
        before = None
        while before != self.globals:
            before, self._visits = dict(self.globals), _SPARE_VISITS + 8 * len(everything)
            self._followed: dict[tuple[Any, ...], tuple[Origin, int] | None] = {}
            self._depth = 0
            self.unbound: dict[tuple[Span, Key], frozenset[Key] | None] = {}  # None: from outside
            self.misused: dict[Span, frozenset[str]] = {}  # the marks of what tables are asked
            self.variants: dict[Variant, int] = {}
            # Any function may be called from outside, with any arguments.
            self.general = {name: self.follow(name, None)[1] for name in functions}

    def follow(self, name: str, args: list[Origin] | None) -> tuple[Origin, int | None]:
        """The result's origin, and the number of the variant, or None for the general one."""
        function = self.functions[name]
        given = [UNKNOWN if _can_tell(t) else NOTHING for t in function.parameters.values()]
        key = name, args is None, *(given := given if args is None else args)
        if key not in self._followed:
            if args is not None and (self._depth > _MOST_NESTED_CALLS or self._visits < 0):
                return UNKNOWN, None
            self._followed[key] = None
            self._visits -= self._sizes[name] * (args is not None)
            self._depth += 1
            walk = _Walk(
                self, function, given, trusts_open=args is not None or name not in self.called
            )
            self._depth -= 1
            variant = Variant(name, frozenset(walk.decisions.items()))
            self._followed[key] = walk.result, self.variants.setdefault(variant, len(self.variants))
        return self._followed[key] or (UNKNOWN, None)


def _can_tell(type: Type) -> bool:
    return type.holds_vectors or type == list_of(STRING)


def _is_container(type: Type) -> bool:
    """Whether any vectors in it are kept just as they were put in."""
    if (type.name in GENERIC or type.columns) and not (
        type.name == "dict" and type.args[0] == VECTOR
    ):
        return all(map(_is_container, type.args))
    return type in (VECTOR, *SCALARS)


class _Walk:
    """Follows one function's body for one list of arguments."""

    def __init__(
        self, origins: Origins, function: ir.Function, args: list[Origin], trusts_open: bool
    ) -> None:
        self._origins, self._is_top, self._trusts_open = origins, not function.name, trusts_open
        self._variables: ChainMap[int | str, Origin] = ChainMap(dict(enumerate(args)))
        self._heads: dict[int, dict[int | str, Origin]] = {}  # what each loop carries round
        self._loops: list[tuple[int, dict[int | str, Origin]]] = []  # each one's depth, and jumps
        self._has_left = False
        self.decisions: dict[int, Any] = {}
        self.result = NOTHING
        self._block(function.body)

    def _block(self, steps: tuple[ir.Statement, ...]) -> Origin:
        origin = NOTHING
        for step in steps:
            origin = self._visit(step)
        return origin

    def _branch(self, steps: tuple[ir.Statement, ...]) -> tuple[Origin, dict[Any, Origin] | None]:
        """Its value, and the variables that it sets, unless it returns."""
        had_left, self._has_left = self._has_left, False
        written: dict[Any, Origin] = {}
        self._variables.maps.insert(0, written)
        origin = self._block(steps)
        del self._variables.maps[0]
        has_left, self._has_left = self._has_left, had_left
        return origin, None if has_left else written

    def _either(self, *sides: tuple[ir.Statement, ...]) -> Origin:
        (a, first), (b, second) = map(self._branch, sides)
        if first is None or second is None:
            self._has_left |= first is second
            self._variables.update(first or second or {})
            return a | b
        for key in first.keys() | second.keys():
            old = self._read(key)
            self._variables[key] = first.get(key, old) | second.get(key, old)
        return a | b

    def _loop(self, node: ir.While) -> None:
        carried = self._heads.setdefault(id(node), {})
        while True:
            for key, origin in carried.items():
                self._variables[key] = (self._read(key) | origin).moved()
            self._loops.append((len(self._variables.maps), {}))
            _, written = self._branch((node.condition, *node.body))
            grown = dict(carried)
            for key, origin in (*(written or {}).items(), *self._loops.pop()[1].items()):
                grown[key] = (grown.get(key, NOTHING) | origin).moved()
            if all(carried.get(key, NOTHING) == origin for key, origin in grown.items()):
                break
            carried |= grown
        self._visit(node.condition)

    def _read(self, key: int | str) -> Origin:
        if isinstance(key, int) or (key in self._variables and key not in self._origins.shared):
            return self._variables.get(key, NOTHING)
        return self._origins.globals.get(key, NOTHING)

    def _visit(self, node: ir.Statement) -> Origin:
        match node:
            case ir.Const(Book() as book):
                return Origin(OTHER, places=frozenset([book]))
            case ir.Const((str(), *_) as texts) if all(isinstance(text, str) for text in texts):
                return Origin(places=frozenset([texts]))
            case ir.Const():
                return NOTHING
            case ir.Load(key) | ir.LoadGlobal(key):
                return self._read(key)
            case ir.Store(slot, value):
                self._variables[slot] = origin = self._visit(value)
                return origin
            case ir.StoreGlobal(name, value):
                origin, known = self._visit(value), self._origins.globals
                known[name] = (known.get(name, NOTHING) | origin).moved()
                self._variables.update({name: origin} if self._is_top else {})
                return origin
            case ir.Return(value):
                self.result, self._has_left = (self.result | self._visit(value)).moved(), True
            case ir.Sequence() | ir.Print():
                return self._block(ir.parts(node))
            case ir.Choose(condition, then, otherwise):
                self._visit(condition)
                return self._either((then,), (otherwise,)).moved()
            case ir.If(condition, then, otherwise):
                self._visit(condition)
                self._either(then, otherwise)
            case ir.While():
                self._loop(node)
            case ir.Jump():  # the round is followed on too, which can only add to what may be
                start, jumped = self._loops[-1]
                for key, origin in ChainMap(*self._variables.maps[:-start]).items():
                    jumped[key] = jumped.get(key, NOTHING) | origin
            case ir.Call(name, args):
                origin, variant = self._origins.follow(name, [self._visit(a).moved() for a in args])
                self.decisions[id(node)] = variant
                return origin
            case ir.Apply():
                return self._apply(node, [self._visit(arg) for arg in node.args])
            case ir.Once() | ir.Try() | ir.Step() | ir.Update():
                raise AssertionError("the optimiser runs later")
            case _:
                assert_never(node)
        return NOTHING

    def _pair(self, field: Field, places: set[Place | None]) -> None:
        roles = [*sorted(field.roles), *[None] * (field.is_open and self._trusts_open)]
        self._origins.pairs |= {Pair(field.rotates, r, p): None for r in roles for p in places}

    def _snap(self, node: ir.Apply, args: list[Origin]) -> Origin:
        is_literal = node.builtin.run is dialect.snap_to_literals
        where = Origin(OTHER, places=frozenset([LITERALS])) if is_literal else args[1]
        kind, is_plain = args[0].kind, node.args[2 - is_literal :] in _PLAIN
        self.decisions.pop(id(node), None)
        if isinstance(kind, Field) and (kind.roles or kind.is_open):
            is_told = where.places and not where.is_open
            self._pair(kind, {*where.places, *([] if is_told else [None])})
            if is_plain and (kind.site or (len(kind.roles) == 1 and not kind.is_open)):
                self.decisions[id(node)] = (
                    Field(kind.rotates, frozenset(), True, kind.site) if kind.site else kind
                )
        if isinstance(kind, Field) and not kind.roles and id(node) not in self.decisions:
            self.decisions[id(node)] = UNDER_A_KEY
        elif kind == TEXT and is_plain:
            self.decisions[id(node)] = TEXT
        return Origin(OTHER, places=where.places)

    def _apply(self, node: ir.Apply, args: list[Origin]) -> Origin:
        builtin, run, returns = node.builtin, node.builtin.run, node.builtin.returns
        name = last.value if node.args and isinstance(last := node.args[-1], ir.Const) else None
        if run in SNAPS:
            return self._snap(node, args)
        if run is algebra.embed:
            return Origin(TEXT, label=name if isinstance(name, str) else None)
        if run is algebra.spelt:
            return Origin(OTHER, marks=frozenset([SPELT]))
        if builtin.name in ("find", "rank") or (builtin.name == "like" and args[0].marks):
            earlier = self._origins.misused.get(node.span, frozenset())
            self._origins.misused[node.span] = earlier.union(*(arg.marks for arg in args))
        if run is algebra.zero_vector or returns in (*SCALARS, VOID):
            return NOTHING
        if run is algebra.role and name is not None:
            self._origins.roles[name] = None
            return Origin(OTHER, frozenset([name]))
        if run in BINDS:
            self._pair(Field(BINDS[run], args[0].roles, args[0].is_open, None), {*args[1].places})
            self._origins.bound |= (keys := frozenset([key] if (key := args[0].key) else []))
            is_open = args[0].is_open or not (keys or args[0].roles)
            return Origin(OTHER, keys=keys | args[1].keys | ({ANY} if is_open else set()))
        if run in UNBINDS:
            if key := args[0].key:
                self._origins.unbound[node.span, key] = None if args[1].is_open else args[1].keys
            field = Field(UNBINDS[run], args[0].roles, args[0].is_open, id(node))
            return Origin(field, keys=args[1].keys | ({ANY} if args[1].is_open else set()))
        if run is graphs.having and name is not None:
            books = (place for place in args[0].places if isinstance(place, Book))
            return args[0]._replace(places=frozenset((book, name) for book in books))

        joined = NOTHING
        for arg in args:
            joined = (joined | arg).moved()
        vectors = sum(param.type == VECTOR for param in builtin.params.values())
        if builtin.name in ("normalize", "*", "/", "+") and vectors == 1:
            is_scaled = joined.kind == TEXT and builtin.name in ("*", "/")
            return joined._replace(
                roles=frozenset(),
                marks=joined.marks - {SCALED} | ({SCALED} if is_scaled else set()),
            )
        if builtin.native:  # arithmetic on vectors
            keys = joined.keys | ({ANY} if joined.is_open else set())
            return UNKNOWN if run is algebra.role else Origin(OTHER, keys=keys)
        is_plumbing = builtin.topic in ("", collections.builtin.title, maps.builtin.title)
        if returns == list_of(STRING) or (builtin.needs_env and returns != ENTRIES):
            return Origin(OTHER if returns.holds_vectors else None, is_open=True)
        if is_plumbing and _is_container(returns):
            return joined
        if builtin.topic == graphs.builtin.title and run is not graphs.node:
            return UNKNOWN
        label = name if builtin.name == "[]" else joined.label if len(args) == 1 else None
        return Origin(
            OTHER,
            places=joined.places,
            is_open=joined.is_open,
            label=label if isinstance(label, str) else None,
        )
