"""Running the parser, and putting its complaints into words."""

from functools import cache as once

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from sutra.core.diagnostics import Diagnostic, SutraError, in_order
from sutra.core.recursion import MAX_NESTING
from sutra.core.source import Source, Span
from sutra.dialect import unsupported
from sutra.syntax import habits
from sutra.syntax import tree as ast
from sutra.syntax.build import Builder, too_deep
from sutra_grammar import grammar
from sutra_runtime.core import cache
from sutra_runtime.faults import Fault, listing

_MAX_RECOVERIES = 20
_BREAKS = {"SEMICOLON", "COMMA", "LBRACE", "RBRACE"}
_OPERATORS = {"PLUS", "STAR"}
_TERMINALS = {"NAME": "a name", "STRING": "a string", "NUMBER": "a number", "_IN": "`in`"}
_PUNCTUATION = ("SEMICOLON", "RPAR", "RSQB", "RBRACE", "COMMA", "COLON")


@once
def parser(every_token: bool = False) -> Lark:
    try:
        # Lark unpickles its cache, so that must be in a folder that only this user can write to.
        stored: str | bool = str(cache.folder("parser") / f"tables-{every_token:d}.pickle")
    except Fault:
        stored = False
    return Lark(
        grammar(),
        parser="lalr",
        start=["program", "expr"],
        propagate_positions=True,
        keep_all_tokens=every_token,
        cache=stored,
    )


def parse(source: Source, end: int | None = None) -> tuple[ast.Statement, ...]:
    return tuple(_parse(Span(source, 0, len(source.text) if end is None else end), "program"))  # type: ignore[arg-type]


def parse_expression(text: Span) -> ast.Expr:
    return _parse(text, "expr")


def _parse(text: Span, rule: str) -> ast.Expr:
    source = text.source
    problems: list[Diagnostic] = []

    def read(span: Span, start: str = "expr") -> ast.Expr:
        tree = _tree(span, start, problems)
        built: ast.Expr = Builder(source, span.start, problems, read).build(tree)
        return built

    try:
        whole = read(text, rule)
    except SutraError as error:
        problems = list(error.diagnostics)
    if problems:
        raise SutraError(in_order(unsupported.in_source(source) or problems))
    return whole


def _tree(text: Span, start: str, problems: list[Diagnostic]) -> Tree[Token]:
    """Parse, going on past missing semicolons, and stopping early at absurd nesting."""
    run = parser().parse_interactive(text.source.text[text.start : text.end], start)
    stack, last, unbroken = run.parser_state.state_stack, None, 0
    while True:
        try:
            for last in run.iter_parse():
                unbroken = 0 if last.type in _BREAKS else unbroken + 1
                if len(stack) > 8 * MAX_NESTING or unbroken > 20 * MAX_NESTING:
                    place = text.start + (last.start_pos or 0)
                    raise too_deep(Span(text.source, place, place + 1))
            tree: Tree[Token] = run.feed_eof(last)  # type: ignore[no-untyped-call]
            return tree
        except UnexpectedInput as error:
            error.interactive_parser = run
            problems.append(_explain(error, text))
            if not _lacks_semicolon(error, text) or len(problems) > _MAX_RECOVERIES:
                raise SutraError(problems) from None
            assert isinstance(error, UnexpectedToken)
            try:
                run.feed_token(Token.new_borrow_pos("SEMICOLON", ";", last := error.token))
                run.feed_token(last)
            except UnexpectedToken:
                raise SutraError(problems) from None


def _previous_end(error: UnexpectedToken, text: Span) -> int:
    """Where the last good token ends."""
    last = error.token if error.token.type == "$END" else None
    for value in reversed(error.interactive_parser.parser_state.value_stack):
        if last is None and (isinstance(value, Token) or not value.meta.empty):
            last = value if isinstance(value, Token) else value.meta
    return text.start + (getattr(last, "end_pos", None) or 0)


def _lacks_semicolon(error: UnexpectedInput, text: Span) -> bool:
    """Whether a `;` fits here, and the line or block ends here too."""
    if not isinstance(error, UnexpectedToken) or error.token.type == "$END":
        return False
    gap = text.source.text[_previous_end(error, text) : text.start + (error.token.start_pos or 0)]
    ends = "\n" in gap or error.token.type == "RBRACE"
    return ends and error.token.type != "LBRACE" and "SEMICOLON" in error.accepts


def _explain(error: UnexpectedInput, text: Span) -> Diagnostic:
    source = text.source
    start = text.start + (error.pos_in_stream or 0)
    if source.text.startswith("/*", start) or (start and source.text.startswith("/*", start - 1)):
        return Diagnostic("syntax", "this comment never ends", Span(source, start, start + 1))
    if isinstance(error, UnexpectedCharacters):
        title, help = f"unexpected character `{error.char}`", None
        if source.text.startswith(('"', '$"'), start):
            title = "this string does not end on its line"
            help = "close every `{` in it, or write `\\{`" if error.char == "$" else None
        elif error.char in "'\u2018\u2019\u201c\u201d":
            help = 'strings use straight double quotes: "..."'
        return Diagnostic("syntax", title, Span(source, start, start + 1), help=help)

    assert isinstance(error, UnexpectedToken)
    end = _previous_end(error, text)
    if _lacks_semicolon(error, text):
        return Diagnostic("syntax", "expected `;`", Span(source, end, end), "add it here")
    expected = f"expected {_expected(set(error.accepts))}"
    if error.token.type == "$END":
        title = "the file ends too soon" if text.start == 0 else "this hole ends too soon"
        return Diagnostic("syntax", title, Span(source, end, end), expected)
    span = Span(source, start, start + len(error.token))
    return Diagnostic("syntax", f"unexpected `{error.token[:40]}`", span, expected, _habit(span))


def _habit(span: Span) -> str | None:
    return habits.in_line(span.source.text[span.start - span.column + 1 : span.end][:500])


def _expected(accepted: set[str]) -> str:
    if "RETURN" in accepted:
        return "a statement or `}`" if "RBRACE" in accepted else "a statement"
    words = []
    if accepted & _OPERATORS == _OPERATORS:
        words, accepted = ["an operator"], accepted.intersection(_PUNCTUATION)
    elif "TEMPLATE" in accepted:
        words, accepted = ["a value"], accepted.intersection(_PUNCTUATION)
    for name in sorted(accepted - {"$END"}):
        pattern = parser().get_terminal(name).pattern
        if word := _TERMINALS.get(name, f"`{pattern.value}`" if pattern.type == "str" else ""):
            words.append(word)
    return "a call or an assignment" if len(words) > 6 else listing(words, "or")
