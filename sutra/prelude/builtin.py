"""How a builtin is declared: once, with its signature, its behaviour and its documentation."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from sutra.types import Type
from sutra.values import size_in_steps
from sutra_runtime.memory.codebook import Codebook

F = TypeVar("F", bound=Callable[..., Any])

REQUIRED: Any = object()

Verify = Callable[[Codebook, Any], object]
"""Raises a `Fault` if a literal argument cannot work with the codebook or graph in the call."""


class Param(NamedTuple):
    type: Type
    default: Any = REQUIRED
    each: bool = False  # a batched builtin gets a list, with a value for each row or one for all
    many: bool = False  # takes all the remaining arguments
    named: bool = False  # can be given only by name
    verify: Verify | None = None
    vet: Callable[[Any], object] | None = None  # raises a `Fault` for a literal that is never right


class Builtin(NamedTuple):
    """One signature of a function, an operator (`+`), a property (`.found`) or a method (`.f()`).

    `run` takes a `World` first if it names a parameter `world`. Unless `batched`, it handles one
    row. If `batched`, its vectors, matches and nodes have one row or one for each, it is called
    once for each combination of its other arguments, and it returns a list or stacked rows.
    """

    name: str
    params: dict[str, Param]
    returns: Type
    run: Callable[..., Any]
    batched: bool = False
    doc: str = ""
    topic: str = ""
    prints: bool = False
    slow: bool = False  # runs a model and remembers the answer, so a loop asks ahead
    searches: bool = False  # a loop asks ahead too, and keeps the answers for its rounds
    native: bool = False  # takes the backend's own arrays, where others are given numpy's
    writes: bool = False  # changes a store

    @property
    def needs_world(self) -> bool:
        code = getattr(self.run, "__code__", None)
        return code is not None and code.co_varnames[:1] == ("world",)

    @property
    def owner(self) -> Type:
        """What a property, a method or `[]` is applied to."""
        return next(iter(self.params.values())).type

    @property
    def signature(self) -> str:
        shown = [
            f"{p.type}{'...' if p.many else ''} {name}{_default(p.default)}"
            for name, p in self.params.items()
        ]
        if self.name == "[]":
            call = f"{self.owner}[{shown[1]}]"
        elif self.name.startswith("."):
            call = f"{self.owner}{self.name.replace('()', '(' + ', '.join(shown[1:]) + ')')}"
        elif self.name[0].isalpha() and self.name not in ("xor", "xnor", "nand"):
            call = f"{self.name}({', '.join(shown)})" if self.name != "Math.PI" else self.name
        else:
            *left, right = (str(p.type) for p in self.params.values())
            call = f"{left[0]} {self.name} {right}" if left else f"{self.name} {right}"
        return f"{call} -> {self.returns}"


def _default(value: Any) -> str:
    if value is REQUIRED:
        return ""
    return "?" if value is None else f" = {value!r}".replace("'", '"').replace("False", "false")


COSTS: dict[Callable[..., Any], Callable[..., int]] = {}
"""For work that grows with its operands: the extra steps, from the result and the arguments."""


def costing(steps: Callable[..., int]) -> Callable[[F], F]:
    def mark(run: F) -> F:
        COSTS[run] = steps
        return run

    return mark


copying = costing(lambda result, *_: size_in_steps(result))
scanning = costing(lambda _, operand, *__: size_in_steps(operand))


PRELUDE: dict[str, list[Builtin]] = {}


class Topic:
    """Declares the builtins of one section of the reference."""

    def __init__(self, title: str, native: bool = False) -> None:
        self.title, self._native = title, native

    def __call__(
        self,
        names: str,
        params: Mapping[str, Type | Param],
        returns: Type,
        doc: str = "",
        **traits: bool,
    ) -> Callable[[F], F]:
        """Declare the decorated function under each of `names`, which spaces separate."""
        declared = {n: p if isinstance(p, Param) else Param(p) for n, p in params.items()}

        def declare(run: F) -> F:
            text = " ".join(
                (doc or (run.__doc__ if hasattr(run, "__code__") else "") or "").split()
            )
            for name in names.split():
                builtin = Builtin(
                    name,
                    declared,
                    returns,
                    run,
                    doc=text,
                    topic=self.title,
                    native=self._native,
                    **traits,
                )
                PRELUDE.setdefault(name, []).append(builtin)
            return run

        return declare


def internal(
    run: Callable[..., Any], params: Sequence[Type | Param], returns: Type, *, batched: bool = False
) -> Builtin:
    """An operation that the compiler inserts, and programs cannot name."""
    declared = {str(i): p if isinstance(p, Param) else Param(p) for i, p in enumerate(params)}
    return Builtin(getattr(run, "__name__", "internal"), declared, returns, run, batched)
