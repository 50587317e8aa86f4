"""Checking an axon's items, whose types come from what the program adds under each key."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sutra.check.calls import Argument, assign
from sutra.check.context import Context, Signature, Typed, failed
from sutra.check.convert import apply, attempt, constant, convert, literal
from sutra.core.source import Span
from sutra.core.types import AXON, ERROR, INT, NUMBER, STRING, TUPLE, VECTOR, T, Type
from sutra.dialect import dicts
from sutra.ir.operations import Param, internal
from sutra.syntax import tree as ast


def arguments(
    cx: Context, callee: str, names: str, given: Sequence[Argument], span: Span
) -> list[Typed] | None:
    """The arguments for parameters of these names, in order and not yet converted."""
    slots = assign(cx, callee, dict.fromkeys(names.split(), Param(T)), given, span)
    return None if slots is None else [value for _, _, value in slots if value]


class _Add(NamedTuple):
    """A call `x.add(key, value)` in the source."""

    within: ast.Statement  # of the top level
    key: str | None  # if it is a literal
    value: ast.Expr


def _adds(program: Sequence[ast.Statement]) -> Iterator[_Add]:
    for top in program:
        for node in ast.walk(top):
            match node:
                case ast.Call(_, ast.Member(name=ast.Name(_, "add")), (first, second)):
                    is_swapped = first[0] is not None and first[0].text == "value"
                    (_, key), (_, value) = (second, first) if is_swapped else (first, second)
                    yield _Add(top, str(key.value) if isinstance(key, ast.Literal) else None, value)


class Axons:
    """An item may be read above the line that adds it, so such a line is looked at ahead."""

    def __init__(self, program: Sequence[ast.Statement]) -> None:
        self.types: dict[str | None, Type] = {}  # None stands for keys that are computed
        self._program = program
        self._unseen: dict[str | None, list[_Add]] | None = None

    def _learn(self, key: str | None, value: Typed) -> Type:
        type = value.type if value.type in (INT, NUMBER, STRING) else VECTOR
        type = NUMBER if type == VECTOR and attempt(value, NUMBER) else type
        self.types[key] = NUMBER if (self.types.get(key), type) == (NUMBER, INT) else type
        return type

    def _can_check_now(self, cx: Context, signature: Signature) -> bool:
        """If it uses a global that is not yet declared, it cannot have run yet either."""
        nodes = list(ast.walk(signature.node))
        own = {node.name.text for node in nodes if isinstance(node, ast.Variable | ast.Parameter)}
        used = {node.text for node in nodes if isinstance(node, ast.Name)} - own - set(cx.globals)
        later = (node.name.text for node in self._program if isinstance(node, ast.Variable))
        return used.isdisjoint(later) and TUPLE not in signature.parameters.values()

    def _look_ahead(self, cx: Context, key: str | None, span: Span) -> None:
        if self._unseen is None:
            self._unseen = {}
            for add in _adds(self._program):
                self._unseen.setdefault(add.key, []).append(add)
        known, keys = dict(self.types), list(self._unseen) if key is None else [key, None]
        for add in [add for each in keys for add in self._unseen.pop(each, ())]:
            is_in_function = isinstance(top := add.within, ast.Function)
            signature = cx.signatures.get(top.name.text) if is_in_function else None  # type: ignore[union-attr]
            if signature and not signature.started and self._can_check_now(cx, signature):
                cx.check_function(cx, signature)
            elif signature is cx.body.signature and add.value.span.start > span.start:
                mistakes, cx.diagnostics = cx.diagnostics, []
                value, cx.diagnostics = cx.check_value(cx, add.value), mistakes
                if value.type != ERROR:
                    self._learn(add.key, value)
            elif signature and not signature.started:
                self._unseen.setdefault(add.key, []).append(add)
        # What was added above stands, except that an `int` gives way to a `number`.
        self.types |= {k: t for k, t in known.items() if (t, self.types[k]) != (INT, NUMBER)}

    def added(self, cx: Context, axon: Typed, key: Typed, value: Typed, span: Span) -> Typed:
        type = self._learn(literal(key), value)
        args = [axon, convert(cx, key, STRING), convert(cx, value, type)]
        return apply(internal(dicts.write, [T] * 3, AXON), args, span)

    def item(self, cx: Context, given: Sequence[Argument], span: Span) -> Typed:
        if (args := arguments(cx, "item", "axon key", given, span)) is None:
            return failed(span)
        axon, key = convert(cx, args[0], AXON), convert(cx, args[1], STRING)
        self._look_ahead(cx, name := literal(key), span)
        known = set(self.types.values())
        usual = known.pop() if len(known) == 1 and name is None else self.types.get(None, VECTOR)
        type = self.types.get(name, usual)
        args = [axon, key, constant(type, T, span)]
        return apply(internal(dicts.item, [T] * 3, type), args, span)
