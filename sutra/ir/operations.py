"""How a builtin is declared: once, with its signature, its behaviour and its documentation."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from sutra.core.types import BOOKS, ENTRIES, MATCH, NODES, VOID, Type
from sutra.values.kinds import size_in_steps
from sutra_runtime.memory.codebook import Codebook

REQUIRED: Any = object()
_MEMORY = (*BOOKS, ENTRIES, MATCH, NODES)

Verify = Callable[[Codebook, Any], object]
"""Raises a `Fault` if a literal argument cannot work with the codebook or graph in the call."""


class Param(NamedTuple):
    type: Type
    default: Any = REQUIRED
    each: bool = False  # a batched builtin gets a list, with a value for each row or one for all
    many: bool = False  # takes all the remaining arguments
    named: bool = False  # can be given only by name
    verify: Verify | None = None
    embeds: bool = False  # a vector for which any string may stand, and not only a literal
    vet: Callable[[Any], object] | None = None  # raises a `Fault` for a literal that is never right


class Builtin(NamedTuple):
    """One signature of a function, an operator (`+`), a property (`.found`) or a method (`.f()`).

    `run` takes the `Environment` first if it names a parameter `env`. Unless `batched`, it handles
    one row. If `batched`, its vectors, matches and nodes have one row or one for each, it is called
    once for each combination of its other arguments, and it returns a list or stacked rows.
    """

    name: str
    params: dict[str, Param]
    returns: Type
    run: Callable[..., Any]
    doc: str = ""
    topic: str = ""
    # Its traits, which the optimiser and the evaluator go by.
    batched: bool = False
    pure: bool = True  # the same arguments give the same result, and nothing else happens
    may_fail: bool = True
    # `??` can handle a row that has a `Fault` for its result. A vector is zero instead, and then
    # this is the message.
    may_miss: bool | str = False
    reads_memory: bool = False  # if it is given a store, a write may change its result
    writes: bool = False  # changes a store
    prints: bool = False
    slow: bool = False  # runs a model and remembers the answer, so a loop asks ahead
    searches: bool = False  # a loop asks ahead too, and keeps the answers for its rounds
    merges: bool = False  # calls that differ only in their first argument can be one search
    decodes: bool = False  # reads a whole bundle, and keeps that for its other fields
    native: bool = False  # takes the backend's own arrays, where others are given numpy's
    updates: bool = False  # a method that gives a changed owner, which is assigned to its variable
    # The same for long columns of numbers, as arrays. It gives None where it might differ.
    on_arrays: Callable[..., Any] | None = None
    # A batched form for lists of one length that are written out. It gets all their items.
    spread: Callable[..., Any] | None = None
    steps: Callable[..., int] | None = None  # its cost, from the result and the arguments

    @property
    def needs_env(self) -> bool:
        code = getattr(self.run, "__code__", None)
        return code is not None and code.co_varnames[:1] == ("env",)

    @property
    def owner(self) -> Type:
        """What a property, a method or `[]` is applied to."""
        return next(iter(self.params.values())).type

    def is_member_of(self, type: Type) -> bool:
        is_generic = self.owner.args and type.args and type.columns is None
        return self.owner.name == type.name if is_generic else self.owner == type

    @property
    def signature(self) -> str:
        shown = [
            f"{p.type}{'...' if p.many else ''} {name}{_default(p.default)}"
            for name, p in self.params.items()
        ]
        if self.name == "[]":
            call = f"{self.owner}[{shown[1]}]"
        elif self.name == "[:]":
            call = f"{self.owner}[{shown[1]} : {shown[2]}]"
        elif self.name.startswith("."):
            call = f"{self.owner}{self.name.replace('()', '(' + ', '.join(shown[1:]) + ')')}"
        elif self.name[0].isalpha() and self.name not in ("xor", "xnor", "nand"):
            call = f"{self.name}({', '.join(shown)})" if self.name != "Math.PI" else self.name
        else:
            *left, right = (str(p.type) for p in self.params.values())
            call = f"{left[0]} {self.name} {right}" if left else f"{self.name} {right}"
        return f"{call} -> {VOID if self.updates else self.returns}"


def _default(value: Any) -> str:
    if value is REQUIRED:
        return ""
    return "?" if value is None else f" = {value!r}".replace("'", '"').replace("False", "false")


_COSTS: dict[Callable[..., Any], Callable[..., int]] = {}


def costing[F: Callable[..., Any]](steps: Callable[..., int]) -> Callable[[F], F]:
    """For work that grows with its operands, which counts against the step budget."""

    def mark(run: F) -> F:
        _COSTS[run] = steps
        return run

    return mark


copying = costing(lambda result, *_: size_in_steps(result))
scanning = costing(lambda _, operand, *__: size_in_steps(operand))


PRELUDE: dict[str, list[Builtin]] = {}


def _declared(
    name: str, params: Mapping[str, Type | Param], returns: Type, run: Any, **traits: Any
) -> Builtin:
    """A trait that is not stated follows from the signature."""
    declared = {n: p if isinstance(p, Param) else Param(p) for n, p in params.items()}
    usual: dict[str, Any] = {"pure": returns != VOID and run not in _COSTS, **traits}
    if "reads_memory" not in usual:
        usual["reads_memory"] = any(p.type.holds(t) for p in declared.values() for t in _MEMORY)
    return Builtin(name, declared, returns, run, steps=_COSTS.get(run), **usual)


class Topic:
    """Declares the builtins of one section of the reference, which share these traits."""

    def __init__(self, title: str, **traits: bool) -> None:
        self.title, self._shared = title, {"topic": title, **traits}

    def __call__[F: Callable[..., Any]](
        self,
        names: str,
        params: Mapping[str, Type | Param],
        returns: Type,
        doc: str = "",
        **traits: Any,
    ) -> Callable[[F], F]:
        """Declare the decorated function under each of `names`, which spaces separate."""

        def declare(run: F) -> F:
            words = (doc or (run.__doc__ if hasattr(run, "__code__") else "") or "").split()
            fields = {**self._shared, **traits, "doc": " ".join(words)}
            for name in names.split():
                PRELUDE.setdefault(name, []).append(_declared(name, params, returns, run, **fields))
            return run

        return declare


def internal(
    run: Callable[..., Any], params: Sequence[Type | Param], returns: Type, **traits: Any
) -> Builtin:
    """An operation that the compiler inserts, and programs cannot name."""
    name, numbered = getattr(run, "__name__", "internal"), {str(i): p for i, p in enumerate(params)}
    return _declared(name, numbered, returns, run, reads_memory=True, **traits)
