"""What people bring from other languages, and the Sutra way to say it."""

import re

_ELSE_IF, _LOOP = "write `else if (condition) { ... }`", "write `loop (condition) { ... }`"
_IMPORT = 'write `import "file.su";`, and then `file.name`'
# By how a line starts, up to where it stops parsing.
_LINES = {
    r"\s*(while|do)\b": _LOOP,
    r"\s*for\b": "write `loop (count as i) { ... }` or `foreach (var x in items) { ... }`",
    r".*\[.*\bfor$": "write `[item foreach (var x in items) if (condition)]`",
    r".*\b(elif|elsif|elseif)\b": _ELSE_IF,
    r"\s*(def|fn|func|fun)\s": "write `function int name(int x) { ... }`, or `function void ...`",
    r"\s*(import|from|use)\s+\w": _IMPORT,
    r"\s*(switch|match)\s*\(": "write `if (...) { ... } else if (...) { ... }`",
    r"\s*(if|foreach)\s+[^(\s]": "put brackets round its head, and braces round its body",
    r".*(=|\breturn)\s.*\sif$": "write `condition ? this : that`",
    r"\s*var\s+\w+\s+\w": "write `var x : T = ...` or `T x = ...`",
    r"\s*(\w+\s+|function\s+)\w+\s*\(": (
        "a function starts with its result type, as in `function void name(`"
    ),
}
_NAMES = {
    ("variable", "null None nil undefined nullptr NULL"): (
        "Sutra has no null: use `??` for what may not be found, or an empty text or list"
    ),
    ("type", "let val auto"): "write `var x = ...` or `const x = ...`",
    ("type", "import"): _IMPORT,
    ("type", "str"): "write `string`",
    ("function", "str"): 'write `$"{x}"`',
    ("function", "len"): "write `length(x)`",
    ("function", "while"): _LOOP,
    ("function", "elif"): _ELSE_IF,
}


def in_line(start: str) -> str | None:
    return next((help for pattern, help in _LINES.items() if re.match(pattern, start)), None)


def by_name(what: str, name: str) -> str | None:
    """For a variable, a function or a type that is not declared."""
    return next(
        (help for key, help in _NAMES.items() if key[0] == what and name in key[1].split()), None
    )
