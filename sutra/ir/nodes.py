"""The intermediate representation: checked, with names, overloads and conversions all resolved.

Variables are numbered slots. Every operator and builtin is an `Apply`, and every loop a `While`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, assert_never

from sutra.core.source import Span
from sutra.core.types import Type
from sutra.ir.operations import Builtin
from sutra.values.environment import Environment

PRIME = "'"  # follows the name of a global that has been declared again, as a REPL allows,
# and that of a function in the name of a copy of it


class Const(NamedTuple):
    value: Any


class Load(NamedTuple):
    slot: int


class Store(NamedTuple):
    """Gives the value that it stores."""

    slot: int
    value: Expr


class LoadGlobal(NamedTuple):
    name: str
    span: Span


class StoreGlobal(NamedTuple):
    name: str
    value: Expr


class Apply(NamedTuple):
    builtin: Builtin
    args: tuple[Expr, ...]
    span: Span
    env: Environment | None = None  # if not the program's own


class Call(NamedTuple):
    function: str
    args: tuple[Expr, ...]
    span: Span


class Choose(NamedTuple):
    """Each row evaluates only the side that its condition picks."""

    condition: Expr
    then: Expr
    otherwise: Expr


class Sequence(NamedTuple):
    """Evaluates each in turn, and gives the last."""

    steps: tuple[Expr, ...]


class Print(NamedTuple):
    text: Expr


class Once(NamedTuple):
    """It is the same every time, so it is kept from the first time that it succeeds."""

    value: Expr


class Try(NamedTuple):
    """A pure shortcut, and what to do if it gives nothing or fails for any row."""

    hopeful: Expr
    otherwise: Expr


class Step(NamedTuple):
    """What is left of an inlined call: it counts against the budget and the depth."""

    span: Span


Expr = (
    Const
    | Load
    | Store
    | LoadGlobal
    | StoreGlobal
    | Apply
    | Call
    | Choose
    | Sequence
    | Print
    | Once
    | Try
    | Step
)


class If(NamedTuple):
    condition: Expr
    then: Block
    otherwise: Block


class While(NamedTuple):
    condition: Expr
    body: Block
    span: Span
    counter: int | None = None  # if the condition is `counter < count`, that slot
    preview: Block = ()  # what of the body is run for many rounds ahead, to fill caches
    preview_from: int = 2  # fewer rounds are not worth that
    together: Block = ()  # if no round depends on another, the body as it runs for all at once
    together_from: int = 2


class Jump(NamedTuple):
    """To the end of the innermost loop, or else to its next round."""

    leaves: bool


class Update(NamedTuple):
    """In rounds that run together, `variable = step(variable, ...)`, done later, in order."""

    variable: int | str  # a slot or a global
    step: Apply


class Return(NamedTuple):
    value: Expr


Statement = Expr | If | While | Jump | Update | Return
Block = tuple[Statement, ...]


class Function(NamedTuple):
    """Its parameters are its first slots."""

    name: str
    parameters: dict[str, Type]
    returns: Type
    slots: int
    body: Block
    defaults: Mapping[str, Any] = {}  # as a caller would pass them


def parts(node: Statement) -> tuple[Statement, ...]:
    """What is directly inside a node, in the order that it runs."""
    match node:
        case Apply(_, inner) | Call(_, inner) | Sequence(inner):
            return inner
        case Const() | Load() | LoadGlobal() | Step() | Jump():
            return ()
        case Update(_, step):
            return step.args[1:]
        case Store(_, value) | StoreGlobal(_, value) | Print(value) | Return(value) | Once(value):
            return (value,)
        case Choose() | Try():
            return tuple(node)
        case If(condition, then, otherwise):
            return (condition, *then, *otherwise)
        case While(condition, body):
            return (condition, *body)
        case _:
            assert_never(node)


def with_parts(node: Statement, new: list[Any]) -> Any:
    """The node with others in the place of its `parts`."""
    match node:
        case Apply() | Call():
            return node._replace(args=tuple(new))
        case Const() | Load() | LoadGlobal() | Step() | Jump():
            return node
        case Update(_, step):
            return node._replace(step=step._replace(args=(step.args[0], *new)))
        case Store() | StoreGlobal() | Return():
            return node._replace(value=new[0])
        case Sequence():
            return Sequence(tuple(new))
        case Print() | Choose() | Once() | Try():
            return type(node)(*new)
        case If(_, then):
            return If(new[0], tuple(new[1 : 1 + len(then)]), tuple(new[1 + len(then) :]))
        case While():
            return node._replace(condition=new[0], body=tuple(new[1:]))
        case _:
            assert_never(node)


def walk(*roots: Statement) -> Iterator[Statement]:
    """Every node, each before its parts."""
    pending = list(reversed(roots))
    while pending:
        yield (node := pending.pop())
        pending += reversed(parts(node))


def jumps(body: Block) -> Iterator[Jump]:
    """Those of the loop that has this body."""
    for step in body:
        if isinstance(step, Jump):
            yield step
        elif isinstance(step, If):
            yield from jumps(step.then + step.otherwise)


def rewrite(node: Statement, rule: Callable[[Statement, Statement], Statement]) -> Any:
    """Apply `rule(old, new)` from the leaves up, where `new` is `old` with its parts rewritten."""
    return rule(node, with_parts(node, [rewrite(part, rule) for part in parts(node)]))


def callees_first(functions: Mapping[str, Function]) -> list[str]:
    """Each function after those that it calls, except where calls go round in a circle."""
    order, seen, pending = [], set(), [(name, False) for name in reversed(list(functions))]
    while pending:
        name, is_ready = pending.pop()
        if is_ready:
            order.append(name)
        elif name not in seen:
            seen.add(name)
            calls = (node for node in walk(*functions[name].body) if isinstance(node, Call))
            pending += [(name, True), *((call.function, False) for call in calls)]
    return order


def reaching(functions: Mapping[str, Function], test: Callable[[Statement], bool]) -> set[str]:
    """The functions that have such a node, or a call that may come to one."""
    callers: dict[str | None, set[str]] = defaultdict(set)
    for name, function in functions.items():
        for node in walk(*function.body):
            if isinstance(node, Call):
                callers[node.function].add(name)
            elif test(node):
                callers[None].add(name)
    found, pending = set[str](), callers[None]
    while pending:
        found |= pending
        pending = {caller for name in pending for caller in callers[name]} - found
    return found


def applying(
    functions: Mapping[str, Function], trait: Callable[[Apply], bool]
) -> Callable[[Statement], bool]:
    """A test for a builtin that has this trait, or a call that may come to one."""

    def has_it(node: Statement) -> bool:
        return isinstance(node, Apply) and trait(node)

    found = reaching(functions, has_it)
    return lambda node: node.function in found if isinstance(node, Call) else has_it(node)


def is_store(node: Statement) -> bool:
    return isinstance(node, Const) and getattr(node.value, "changes", False)


def store_users(functions: Mapping[str, Function]) -> set[str]:
    """The functions that may meet a store: by its name, or in a global that the top level set."""
    if "" not in (named := reaching(functions, is_store)):
        return named
    return named | reaching(functions, lambda node: isinstance(node, LoadGlobal))
