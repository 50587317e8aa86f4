"""A Pygments lexer, found under the name `sutra` and for `*.su` files."""

from typing import Any, ClassVar

from pygments.lexer import RegexLexer, include, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

import sutra.dialect.builtins  # noqa: F401  (its names are highlighted too)
from sutra.core.types import GENERIC, NAMED
from sutra.prelude import PRELUDE
from sutra.syntax import scan

_BUILTINS = [name for name in PRELUDE if name.isidentifier()]


class SutraLexer(RegexLexer):  # type: ignore[misc]
    name = "Sutra"
    aliases: ClassVar = ["sutra", "su"]
    filenames: ClassVar = ["*.su"]
    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r"\s+", Whitespace),
            (scan.COMMENT, Comment),
            (r'\$"', String, "template"),
            (scan.STRING, String),
            (r"[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?", Number),
            (words(scan.DECLARATIONS, suffix=r'(?=\s+[\w"])'), Keyword.Declaration),
            (words(scan.KEYWORDS, suffix=r"\b(?!\s*:)"), Keyword),
            (words(scan.JUMPS, suffix=r"(?=\s*;)"), Keyword),
            (words(scan.CONSTANTS, suffix=r"\b"), Keyword.Constant),
            (rf"(?i:{'|'.join(scan.OPERATOR_WORDS)})\b", Operator.Word),
            (words(_BUILTINS, suffix=r"(?=\s*\()"), Name.Builtin),
            (words([*NAMED, *GENERIC], suffix=r"\b"), Keyword.Type),
            (r"[^\W\d]\w*", Name),
            (r"[-+*/%=<>!~&|?]+?", Operator),
            (r"[][(){},;:.]", Punctuation),
        ],
        "template": [
            (r'"|$', String, "#pop"),
            (r"\{", String.Interpol, "hole"),
            (r'(?:[^"\\{\n]|\\.)+|\\', String),
        ],
        "hole": [(r"\}|$", String.Interpol, "#pop"), include("root")],
    }
