"""What can be told of a text without parsing it, as while it is being typed."""

import re

KEYWORDS = (
    *("function", "public", "private", "static", "var", "const", "return"),
    *("if", "else", "loop", "as", "foreach", "in", "from", "of", "at", "unsafeCast"),
)
JUMPS = ("break", "continue")  # these are names, except as a whole statement
CONSTANTS = ("true", "false", "unknown")
OPERATOR_WORDS = ("and", "or", "not", "xor", "xnor", "nand")
# These are names, except at the start of a declaration.
DECLARATIONS = (
    *("role", "codebook", "graph", "table", "rows", "record", "struct", "probe"),
    *("substrate", "binding", "import", "test"),
)

COMMENT = r"(?://|#)[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
STRING = r'"(?:[^"\\\n]|\\.)*"?'
_TEMPLATE = r'\$"(?:[^"\\{\n]|\\.|\{(?:[^}"\n]|"(?:[^"\\\n]|\\.)*")*\})*"'
_NOT_CODE = re.compile(f"({COMMENT})|{_TEMPLATE}|{STRING}")
CLOSERS = {"(": ")", "[": "]", "{": "}"}


def code_of(text: str) -> str:
    """The text with spaces for its comments, and quotes for all of each string."""
    return _NOT_CODE.sub(lambda found: (" " if found[1] else '"') * len(found[0]), text)


def format_mark(hole: str) -> int | None:
    """Where the colon before a format is: the first that no bracket or `?` accounts for."""
    depth = questions = 0
    for found in re.finditer(r"\?\??|[][():]", code_of(hole)):
        depth += (found[0] in "([") - (found[0] in ")]")
        if not depth and (questions := questions + (found[0] == "?") - (found[0] == ":")) < 0:
            return found.start()
    return None


def comment_above(text: str, offset: int) -> str:
    """The words of the comments that have the lines just above a place to themselves."""
    lines: list[str] = []
    for found in reversed(list(_NOT_CODE.finditer(text, 0, offset))):
        gap, before = (
            text[found.end() : offset],
            text[text.rfind("\n", 0, found.start()) + 1 : found.start()],
        )
        if not found[1] or gap.strip() or gap.count("\n") > 1 or before.strip():
            break
        is_block, offset = found[1].startswith("/*"), found.start()
        words = found[1][2:-2].strip("*") if is_block else found[1].lstrip("/#")
        lines[:0] = [
            re.sub(r"^\s*\*? " if is_block else "^ ", "", line) for line in words.split("\n")
        ]
    return "\n".join(lines).strip()


def unclosed(text: str) -> str:
    """What would close the string, comment and brackets that are open at the end."""
    closers = []
    for mark in re.findall(r"[][(){}]", code_of(text)):
        if mark in CLOSERS:
            closers.append(CLOSERS[mark])
        elif closers:
            closers.pop()
    last = next((found[0] for found in _NOT_CODE.finditer(text) if found.end() == len(text)), "")
    if last.startswith("/*") and not last[2:].endswith("*/"):
        closers.append("*/")
    elif last.startswith('"') and not re.fullmatch(r'"(?:[^"\\\n]|\\.)*"', last):
        closers.append('"')
    return "".join(reversed(closers))
