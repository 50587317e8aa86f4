"""What the checker knows at a point in the program: names in scope, and mistakes so far."""

from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from sutra.check.names import Files, bare
from sutra.check.notes import Choice, Note, Notes
from sutra.check.origins import Origins
from sutra.core import types
from sutra.core.diagnostics import Diagnostic
from sutra.core.source import Span
from sutra.core.types import ERROR, TUPLE, VOID, Type
from sutra.dialect import unsupported
from sutra.ir import nodes as ir
from sutra.syntax import habits
from sutra.syntax import tree as ast
from sutra.values.environment import Environment
from sutra_runtime.faults import did_you_mean
from sutra_runtime.memory.codebook import Codebook
from sutra_runtime.memory.graph import Graph

if TYPE_CHECKING:
    from sutra.dialect.axons import Axons

_MAX_DIAGNOSTICS = 50


class Typed(NamedTuple):
    """A checked expression."""

    expr: ir.Expr
    type: Type
    span: Span
    # A literal keeps its items, so that each can be converted to what is expected of it.
    # A map's are its keys and then its values.
    items: tuple[Typed, ...] | None = None
    book: Codebook | None = None  # the codebook or graph that it is known to come from


class Symbol(NamedTuple):
    type: Type
    span: Span
    place: int | str | Codebook | ir.Const | None  # a slot, a global, or data (None if unread)
    fixed: str | None = None  # what it is, if it cannot be assigned


class Signature:
    """A declared function. A bare `tuple` in it is settled by its first call or `return`."""

    def __init__(self, node: ast.Function, parameters: dict[str, Type], returns: Type) -> None:
        self.node = node
        self.parameters = parameters
        self.returns = returns
        self.defaults: dict[str, ast.Expr] = {}
        self.started = False

    def __str__(self) -> str:
        written = {
            name: f" = {s.source.text[s.start : s.end]}" for name, (s, *_) in self.defaults.items()
        }
        parameters = ", ".join(
            f"{t} {name}{written.get(name, '')}" for name, t in self.parameters.items()
        )
        return f"function {self.returns} {self.node.name.text}({parameters})"


class Body:
    """The function being checked, or the top level if `signature` is None."""

    def __init__(self, signature: Signature | None, outer: dict[str, Symbol]) -> None:
        self.signature = signature
        self.scope = ChainMap(outer)
        self.slots = self.loops = 0


class TooManyMistakes(Exception):
    pass


class Context:
    def __init__(
        self,
        env: Environment,
        files: Files,
        check_function: Callable[[Context, Signature], None],
        check_value: Callable[[Context, ast.Expr], Typed],
        axons: Axons,
    ) -> None:
        self.env = env
        self.axons = axons
        self.files = files
        self.check_function, self.check_value = check_function, check_value
        self.diagnostics: list[Diagnostic] = []
        self.globals: dict[str, Symbol] = {}
        self.signatures: dict[str, Signature] = {}
        self.functions: dict[str, ir.Function] = {}
        self.graphs: list[Codebook | None] = []
        self.records: dict[str, Type] = {}  # ERROR if its declaration is faulty
        self.structs: dict[str, Type] = {}  # for `rows`, the type of one. ERROR if it is faulty
        self.defaults: dict[str, dict[str, ast.Expr]] = {}  # of structs' fields
        self.constants: dict[str, ast.Expr] = {}  # what each `const` of the top level is set to
        self.body = Body(None, self.globals)
        self.places: dict[str, Span] = {}  # where each type, and each `Type.field`, is declared
        self.forgiven: Span | None = None  # the left side of the latest `??`
        self.notes: Notes | None = None
        self.inherited: dict[str, Symbol] = {}  # from earlier cells, and free to be declared again
        self.origins: Origins | None = None
        self.homes: dict[str, Environment] = {}  # the environments of globals, if there are two

    def inherit(self, earlier: Context, renewed: Collection[str]) -> None:
        """Start from what earlier cells declared, but for the data and types that are `renewed`."""
        self.inherited = {n: symbol for n, symbol in earlier.globals.items() if n not in renewed}
        self.globals |= self.inherited
        self.records |= {
            name: type for name, type in earlier.records.items() if name not in renewed
        }
        self.structs |= {
            name: type for name, type in earlier.structs.items() if name not in renewed
        }
        self.defaults |= {
            name: own for name, own in earlier.defaults.items() if name not in renewed
        }
        self.constants |= earlier.constants
        self.places |= earlier.places
        self.graphs += [s.place for s in self.globals.values() if isinstance(s.place, Graph)]
        self.origins = earlier.origins
        self.axons.types |= earlier.axons.types
        self.homes = earlier.homes

    def note(
        self,
        name: ast.Name,
        describe: Callable[[], str],
        doc: str = "",
        definition: Span | None = None,
    ) -> None:
        """Tell an editor, if one is asking, what a name is."""
        if self.notes:
            self.notes.names.append(Note(name.span, describe(), doc, definition))

    def local(self, name: str) -> Symbol | None:
        return next((names[name] for names in self.body.scope.maps[:-1] if name in names), None)

    def variable(self, name: ast.Name) -> Symbol | None:
        return self.local(name.text) or self.globals.get(self.files.full(*name))

    def declared_type(self, name: ast.Name) -> Type | None:
        """A record's, a struct's or a row's."""
        full = self.files.full(*name)
        if type := self.records.get(full) or self.structs.get(full):
            fields = type.record.fields if type.record else type.fields
            self.note(
                name, lambda: f"{name.text}({', '.join(fields)})", definition=self.places.get(full)
            )
        return type

    def defaults_of(self, struct: Type) -> dict[str, ast.Expr]:
        return next(
            (own for name, own in self.defaults.items() if self.structs[name] is struct), {}
        )

    def visible(self, span: Span, names: Iterable[str], file: str = "") -> list[str]:
        """Those that the file at `span` declares, or else the one that it imports as `file`."""
        space = self.files.at(span)
        prefix = space.imports[file] if file else space.prefix
        return [bare(name) for name in names if name == prefix + bare(name) and " " not in name]

    def offer(self, span: Span, choices: Callable[[], Iterable[Choice]]) -> None:
        if self.notes:
            self.notes.offer(span, choices)

    def choices(self, span: Span, file: str = "") -> list[Choice]:
        """The names in scope, or those of an imported `file`."""
        declared = {
            **{name: ("variable", str(symbol.type)) for name, symbol in self.globals.items()},
            **{name: ("function", str(signature)) for name, signature in self.signatures.items()},
            **{
                name: ("function", "")
                for name in (*self.records, *self.structs)
                if name not in self.globals
            },
        }
        found = [
            Choice(own, *about)
            for name, about in declared.items()
            for own in self.visible(span, [name], file)
        ]
        if file:
            return found
        locals = ChainMap(*self.body.scope.maps[:-1]).items()
        found += [Choice(name, "module") for name in self.files.at(span).imports]
        return [*(Choice(name, "variable", str(symbol.type)) for name, symbol in locals), *found]

    def report(self, diagnostic: Diagnostic) -> None:
        told = diagnostic.code == unsupported.CODE and any(
            d.title == diagnostic.title for d in self.diagnostics
        )
        if not told and diagnostic not in self.diagnostics:
            self.diagnostics.append(diagnostic)
        if len(self.diagnostics) >= _MAX_DIAGNOSTICS:
            raise TooManyMistakes

    def error(
        self, code: str, title: str, span: Span, label: str = "", help: str | None = None
    ) -> Typed:
        """Report a mistake, and give an expression that causes no more."""
        self.report(Diagnostic(code, title, span, label, help))
        return failed(span)

    def unknown(self, what: str, name: str, span: Span, help: str | None) -> Typed:
        """Report a name that is not declared. `what` is "variable", "function" or "type"."""
        code = "unknown-type" if what == "type" else "unknown-name"
        self.report(
            unsupported.by_name(name, span)
            or Diagnostic(
                code, f"there is no {what} `{name}`", span, help=habits.by_name(what, name) or help
            )
        )
        return failed(span)

    def new_slot(self) -> int:
        self.body.slots += 1
        return self.body.slots - 1

    @property
    def at_top(self) -> bool:
        return len(self.body.scope.maps) == 1

    @contextmanager
    def block(self) -> Iterator[None]:
        self.body.scope.maps.insert(0, {})
        yield
        del self.body.scope.maps[0]

    def declare(self, name: ast.Name, symbol: Symbol) -> None:
        earlier = self.body.scope.maps[0].get(name.text)
        if earlier and earlier is not self.inherited.get(name.text):
            self.twice(name, earlier.span)
        self.note(name, lambda: f"{symbol.type} {name.text}", definition=name.span)
        self.body.scope[name.text] = symbol

    def twice(self, name: ast.Name, earlier: Span) -> None:
        title = f"`{name.text}` is declared twice"
        self.error("declared-twice", title, name.span, f"it is also on line {earlier.line}")

    def define(
        self, name: ast.Name, type: Type, value: ir.Expr, fixed: str | None = None
    ) -> ir.Expr:
        """Declare a variable, and give the IR that sets it."""
        place = name.text if self.at_top else self.new_slot()
        if self.at_top and (old := self.inherited.get(name.text)) and isinstance(old.place, str):
            place = old.place + ir.PRIME
        self.declare(name, Symbol(type, name.span, place, fixed))
        return store(place, value)

    def hold(self, value: Typed) -> tuple[list[ir.Expr], Typed]:
        """Steps that evaluate `value` once, and an expression that reads it as often as needed."""
        if isinstance(value.expr, ir.Const):
            return [], value
        slot = self.new_slot()
        return [ir.Store(slot, value.expr)], value._replace(expr=ir.Load(slot), items=None)

    def resolve(self, node: ast.TypeName, void_ok: bool = False) -> Type:
        if not node.args and (declared := self.declared_type(ast.Name(node.span, node.name))):
            return declared
        arity = {"list": 1, "set": 1, "map": 2, "dict": 2, "tuple": len(node.args)}.get(
            node.name, 0
        )
        if node.name not in types.NAMED and node.name not in types.GENERIC:
            known = [
                *self.visible(node.span, [*self.records, *self.structs]),
                *types.NAMED,
                "list",
                "map",
                "tuple",
                "role",
                "substrate",
                "binding",
            ]
            help = did_you_mean(node.name, known)
            return self.unknown("type", node.name, node.span, help).type
        if len(node.args) != arity:
            shape = {
                "list": "list<T>",
                "set": "set<T>",
                "map": "map<K, V>",
                "dict": "dict<K, V>",
            }.get(node.name, node.name)
            return self.error("bad-type", f"this type is written `{shape}`", node.span).type
        args = tuple([self.resolve(arg) for arg in node.args])
        type = types.NAMED.get(node.name) or Type(node.name, args)
        if ERROR in args:
            return ERROR
        if type == VOID and not void_ok:
            return self.error("bad-type", "only a function's result can be `void`", node.span).type
        if TUPLE in args:
            help = "write its items' types, as in `tuple<string, int>`"
            return self.error(
                "bad-type", "a `tuple` inside a type cannot be bare", node.span, help=help
            ).type
        return self.valid(type, node.span)

    def valid(self, type: Type, span: Span) -> Type:
        if type.is_too_big():
            title = f"this type is too large, or nested over {types.MAX_TYPE_DEPTH} deep"
            return self.error("too-deep", title, span).type
        if type.name == "dict" and (type.args[0] == types.VECTOR) > (type == types.VECTOR_DICT):
            help = "use a `map`, which snaps to its keys"
            return self.error(
                "bad-type", "a `dict` with vector keys holds vectors", span, help=help
            ).type
        if type.is_set and type.args[0] not in types.SET_ITEMS:
            help = "a set holds strings, ints, numbers or bools"
            return self.error(
                "bad-type", f"`{type.args[0]}` cannot be in a set", span, help=help
            ).type
        if type.name not in ("map", "dict") or type.args[0] in (*types.MAP_KEYS, types.NOTHING):
            return type
        help = "a key is a string, an int, a number, a bool or a vector"
        return self.error(
            "bad-type", f"`{type.args[0]}` cannot be a map's key", span, help=help
        ).type


def failed(span: Span) -> Typed:
    return Typed(ir.Const(None), ERROR, span)


def store(place: int | str, value: ir.Expr) -> ir.Expr:
    return ir.Store(place, value) if isinstance(place, int) else ir.StoreGlobal(place, value)


def after(steps: list[ir.Expr], result: Typed) -> Typed:
    """`result`, once `steps` have run."""
    if not steps:
        return result
    return result._replace(expr=ir.Sequence((*steps, result.expr)), items=None)
