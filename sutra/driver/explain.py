"""What `sutra explain` shows: the optimised IR, each search's method, and each record's load."""

from collections.abc import Iterator, Mapping

from sutra.core.types import ENTRIES
from sutra.driver.module import Module
from sutra.ir import nodes as ir
from sutra.ir.printing import INDENT, text
from sutra_runtime.memory.codebook import Book
from sutra_runtime.records import capacity
from sutra_runtime.records.layout import RecordType
from sutra_runtime.search.planner import Need, describe


def _method(book: Book | None, node: ir.Apply) -> str:
    if book is not None and book.space.neurons:
        return "by the spikes of a mushroom body"
    if book is None or book.changes:
        return "chosen when the program runs, by the number of entries"
    if type(book).comparison is not Book.comparison:
        return f"{len(book.labels):,} labels, compared with what was learnt of each"
    size = len(book.labels), book.space.stated_width or 384, book.space.device is not None
    method = f"{len(book.labels):,} entries, by {describe(*size, Need.VERDICT)}"
    if node.builtin.decodes:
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
        lines = "".join(f"\n{text(step, list(function.parameters))}" for step in function.body)
        sections += [f"{head}:" + lines.replace("\n", f"\n{INDENT}")] if lines else []
    if count := module.env.expected:
        sections.append(f"literals embedded in one batch: {len(count):,}")
    for title, found in (
        ("searches", _searches({"": module.top, **module.functions})),
        (
            "records",
            (_load(type.record) for type in module.context.records.values() if type.record),
        ),
    ):
        lines = "".join(f"\n{INDENT}{line}" for line in dict.fromkeys(found))
        sections += [f"{title}:{lines}"] if lines else []
    return "\n\n".join(sections)
