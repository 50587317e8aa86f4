"""What `sutra explain` shows: the optimised IR, each search's method, and each record's load."""

from collections.abc import Iterator, Mapping
from typing import assert_never

from sutra import ir
from sutra.check.program import Module
from sutra.diagnostics import one_line
from sutra.prelude import fields
from sutra.prelude.builtin import Builtin
from sutra.types import ENTRIES
from sutra.values import show_item
from sutra_runtime.memory.codebook import Book
from sutra_runtime.records import capacity
from sutra_runtime.records.layout import RecordType
from sutra_runtime.search.planner import Need, describe

_INDENT = "    "
_LONGEST = 88


def _constant(value: object) -> str:
    if isinstance(value, Book | RecordType | fields.Pairing | Builtin):
        return value.name
    if isinstance(value, tuple):
        return (
            f"[{', '.join(map(_constant, value))}]" if len(value) < 9 else f"<{len(value):,} items>"
        )
    return show_item(value)[:60] if isinstance(value, str | int | float | None) else "<value>"


def _call(head: str, parts: list[str], marks: str = "()") -> str:
    if (
        len(short := f"{head}{marks[0]}{', '.join(parts)}{marks[1]}") <= _LONGEST
        and "\n" not in short
    ):
        return short
    inner = ",\n".join(parts).replace("\n", f"\n{_INDENT}")
    return f"{head}{marks[0]}\n{_INDENT}{inner}\n{marks[1]}"


def _text(node: ir.Statement, names: list[str], depth: int = 0) -> str:
    def slot(number: int) -> str:
        return names[number] if number < len(names) else f"%{number}"

    def block(steps: ir.Block) -> str:
        lines = "".join(f"\n{_text(step, names, depth + 1)}" for step in steps)
        return "{" + lines.replace("\n", f"\n{_INDENT}") + "\n}"

    if depth > 60:
        return "..."
    if isinstance(node, ir.If):
        otherwise = f" else {block(node.otherwise)}" if node.otherwise else ""
        return f"if {_text(node.condition, names)} {block(node.then)}{otherwise}"
    if isinstance(node, ir.While):
        ahead = f", running ahead in batches {block(node.preview)} then" if node.preview else ""
        return f"while {_text(node.condition, names)}{ahead} {block(node.body)}"
    if isinstance(node, ir.Try):  # what it falls back on is only the program as written
        return _text(node.hopeful, names, depth + 1)
    parts = [_text(part, names, depth + 1) for part in ir.parts(node)]
    match node:
        case ir.Const(value):
            return one_line(_constant(value))
        case ir.Load(number):
            return slot(number)
        case ir.LoadGlobal(name):
            return name
        case ir.Store(number):
            return f"{slot(number)} = {parts[0]}"
        case ir.StoreGlobal(name):
            return f"{name} = {parts[0]}"
        case ir.Once(value):
            return parts[0] if isinstance(value, ir.LoadGlobal) else f"once {parts[0]}"
        case ir.Return():
            return f"return {parts[0]}"
        case ir.Step():
            return "step"
        case ir.Apply(builtin):
            name = {"_pack": "list", "print": "show"}.get(builtin.name, builtin.name.strip("_.()"))
            name = (
                builtin.run.__name__ if builtin in (fields.SNAP_FIELD, fields.SNAP_TEXT) else name
            )
            return _call(str(builtin.returns) if name in ("<lambda>", "internal") else name, parts)
        case ir.Call(function):
            return _call(function, parts)
        case ir.Sequence():
            return _call("", parts, "{}")
        case ir.Choose() | ir.Print():
            return _call(type(node).__name__.lower(), parts)
        case _:
            assert_never(node)


def _method(book: Book | None, node: ir.Apply) -> str:
    if book is None or book.changes:
        return "chosen when the program runs, by the number of entries"
    if type(book).comparison is not Book.comparison:
        return f"{len(book.labels):,} labels, compared with what was learnt of each"
    size = len(book.labels), book.space.stated_width or 384, book.space.device is not None
    method = f"{len(book.labels):,} entries, by {describe(*size, Need.VERDICT)}"
    if node.builtin is fields.SNAP_FIELD:
        return f"the whole bundle, first by {describe(*size, Need.GUESS)}; then {method}"
    return method


def _searches(functions: Mapping[str, ir.Function]) -> Iterator[str]:
    nodes = ir.walk(*(step for function in functions.values() for step in function.body))
    found = [node for node in nodes if isinstance(node, ir.Apply) and node.builtin.searches]
    for node in sorted(found, key=lambda node: node.span.start):
        params = zip(node.builtin.params.values(), node.args, strict=True)
        places = ir.walk(*(arg for param, arg in params if param.type == ENTRIES))
        values = (part.value for part in places if isinstance(part, ir.Const))
        book = next((value for value in values if isinstance(value, Book)), None)
        yield f"{node.span}: snap{f' in {book.name}' if book else ''}: {_method(book, node)}"


def _load(record: RecordType) -> str:
    if not (width := record.space.stated_width):
        return f"{record.name}: {record.size:,} values; its share is known once the model is"
    bits, room = capacity.bits(record.choices), capacity.room(record.choices, width)
    schedule = capacity.choose(record.name, record.choices, width)
    weights = "equal weights" if schedule == 1 else f"weights that fall {schedule} to 1"
    size = f"{record.size:,} values, {bits:,.0f} bits"
    return f"{record.name}: {size}, {record.size / room:.0%} of capacity, {weights}"


def explain(module: Module, optimised: Mapping[str, ir.Function]) -> str:
    sections = []
    for name, function in optimised.items():
        head = f"{name}({', '.join(function.parameters)})" if name else "top level"
        lines = "".join(f"\n{_text(step, list(function.parameters))}" for step in function.body)
        sections += [f"{head}:" + lines.replace("\n", f"\n{_INDENT}")] if lines else []
    if count := module.world.expected:
        sections.append(f"literals embedded in one batch: {len(count):,}")
    for title, found in (
        ("searches", _searches({"": module.top, **module.functions})),
        (
            "records",
            (_load(type.record) for type in module.context.records.values() if type.record),
        ),
    ):
        lines = "".join(f"\n{_INDENT}{line}" for line in dict.fromkeys(found))
        sections += [f"{title}:{lines}"] if lines else []
    return "\n\n".join(sections)
