"""The IR as text."""

from typing import assert_never

from sutra.core.diagnostics import one_line
from sutra.ir import nodes as ir
from sutra.values.kinds import show_item

INDENT = "    "
_LONGEST = 88


def _constant(value: object) -> str:
    if isinstance(name := getattr(value, "name", None), str):  # a codebook, a type or the like
        return name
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
    inner = ",\n".join(parts).replace("\n", f"\n{INDENT}")
    return f"{head}{marks[0]}\n{INDENT}{inner}\n{marks[1]}"


def text(node: ir.Statement, names: list[str], depth: int = 0) -> str:
    def slot(number: int) -> str:
        return names[number] if number < len(names) else f"%{number}"

    def block(steps: ir.Block) -> str:
        lines = "".join(f"\n{text(step, names, depth + 1)}" for step in steps)
        return "{" + lines.replace("\n", f"\n{INDENT}") + "\n}"

    if depth > 60:
        return "..."
    if isinstance(node, ir.If):
        otherwise = f" else {block(node.otherwise)}" if node.otherwise else ""
        return f"if {text(node.condition, names)} {block(node.then)}{otherwise}"
    if isinstance(node, ir.While):
        if node.together:
            return (
                f"while {text(node.condition, names)}, all rounds together {block(node.together)}"
            )
        ahead = f", running ahead in batches {block(node.preview)} then" if node.preview else ""
        return f"while {text(node.condition, names)}{ahead} {block(node.body)}"
    if isinstance(node, ir.Try):  # what it falls back on is only the program as written
        return text(node.hopeful, names, depth + 1)
    parts = [text(part, names, depth + 1) for part in ir.parts(node)]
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
        case ir.Jump(leaves):
            return "break" if leaves else "continue"
        case ir.Update(variable, step):
            name = variable if isinstance(variable, str) else slot(variable)
            return f"later {name} = {text(step, names, depth + 1)}"
        case ir.Step():
            return "step"
        case ir.Apply(builtin):
            name = {"list_of_items": "list", "print": "show"}.get(
                builtin.name, builtin.name.strip("_.()")
            )
            name = builtin.run.__name__ if builtin.searches and not builtin.topic else name
            return _call(str(builtin.returns) if name in ("<lambda>", "internal") else name, parts)
        case ir.Call(function):
            return _call(function, parts)
        case ir.Sequence():
            return _call("", parts, "{}")
        case ir.Choose() | ir.Print():
            return _call(type(node).__name__.lower(), parts)
        case _:
            assert_never(node)
