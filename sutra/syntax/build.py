"""Building the syntax tree from Lark's, one method for each rule of the grammar."""

import math
import re
from collections.abc import Callable
from typing import Any

from lark import Token, Tree

from sutra.core.diagnostics import Diagnostic, SutraError
from sutra.core.recursion import MAX_NESTING
from sutra.core.source import Source, Span
from sutra.core.types import MAX_INT
from sutra.syntax import tree as ast
from sutra.syntax.scan import format_mark

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\\": "\\", '"': '"', "'": "'"}
_IN_TEMPLATES = {**_ESCAPES, "{": "{", "}": "}"}
_TEMPLATE_PART = re.compile(r'((?:[^\\{]|\\.)+)|\{((?:[^}"]|"(?:[^"\\]|\\.)*")*)\}')
_SPELLINGS = {"and": "&&", "or": "||", "not": "!", "~": "!"}
_SETTINGS = ("substrate", "binding")
_STORED = ("graph", "codebook")


def _operator(token: Token) -> str:
    return _SPELLINGS.get(token.lower(), token.lower())


def too_deep(span: Span) -> SutraError:
    title = f"this is nested over {MAX_NESTING:,} levels deep"
    return SutraError([Diagnostic("too-deep", title, span, help="split it into statements")])


class Builder:
    """Works on text that starts at `offset` in the source. Mistakes are added to `problems`."""

    def __init__(
        self,
        source: Source,
        offset: int,
        problems: list[Diagnostic],
        parse_hole: Callable[[Span], ast.Expr],
    ) -> None:
        self._source = source
        self._offset = offset
        self._problems = problems
        self._parse_hole = parse_hole

    def build(self, tree: Tree[Token], depth: int = 0) -> Any:
        span = Span(self._source, 0, 0) if tree.meta.empty else self._span(tree.meta)
        if depth > MAX_NESTING:
            raise too_deep(span)
        children = [self.build(c, depth + 1) if isinstance(c, Tree) else c for c in tree.children]
        return getattr(self, tree.data)(span, *children)

    def _span(self, place: Any) -> Span:
        return Span(self._source, self._offset + place.start_pos, self._offset + place.end_pos)

    def _name(self, token: Token) -> ast.Name:
        return ast.Name(self._span(token), str(token))

    def _wrong(self, span: Span, title: str, help: str | None = None) -> ast.Block:
        self._problems.append(Diagnostic("syntax", title, span, help=help))
        return ast.Block(span, ())

    def _sequence(self, _: Span, *items: Any) -> tuple[Any, ...]:
        return items

    program = parameters = arguments = _sequence

    # Declarations

    def function(self, span: Span, returns: Any, name: Token, parameters: Any, body: Any) -> Any:
        return ast.Function(span, returns, self._name(name), parameters, body)

    def parameter(self, _: Span, type: ast.TypeName, name: Token, default: Any) -> Any:
        return ast.Parameter(type, self._name(name), default)

    def test(self, span: Span, word: Token, title: Token, body: ast.Block) -> Any:
        if word != "test":
            return self._wrong(self._span(word), "only a `test` has a title and a block")
        place, text = self.string(self._span(title), title)
        name, void = ast.Name(place, f'test "{text}"'), ast.TypeName(place, "void")
        return ast.Function(span, void, name, (), body, str(text))

    def import_as(self, span: Span, word: Token, path: Token, alias: Token) -> Any:
        if word != "import":
            return self._wrong(self._span(word), "only an `import` is named with `as`")
        return ast.Import(span, self.string(self._span(path), path), self._name(alias))

    def type_name(self, span: Span, name: Token, *args: ast.TypeName) -> Any:
        return ast.TypeName(span, str(name), args)

    def variable(self, span: Span, type: ast.TypeName, name: Token, value: ast.Expr) -> Any:
        if type.name == "codebook" and isinstance(value, ast.ListLiteral):
            return ast.Memory(span, type.name, self._name(name), value)
        if type.name == "codebook" and isinstance(value, ast.Call) and ast.scale_of(value):
            return ast.Memory(span, type.name, self._name(name), value)
        if type.name == "role":
            type = type._replace(name="vector")
        return ast.Variable(span, self._name(name), type, value)

    def names(self, span: Span, type: ast.TypeName, *tokens: Token) -> Any:
        names = tuple(map(self._name, tokens))
        if type.name == "role":
            return ast.Roles(span, names)
        if len(names) > 1:
            return self._wrong(span, "only roles can be declared several at a time")
        if type.name in _SETTINGS:
            return ast.Setting(span, type.name, names[0])
        if type.name in _STORED:
            return ast.Memory(span, type.name, names[0], ast.Literal(span, None), writable=True)
        return ast.Variable(span, names[0], type, None)

    def paths(self, _: Span, *tokens: Token) -> Any:
        return tuple(self.string(self._span(token), token) for token in tokens)

    def from_file(
        self, span: Span, type: ast.TypeName, name: Token, paths: Any, options: Any
    ) -> Any:
        if type.name == "rows" and not options:
            return ast.Rows(span, self._name(name), paths)
        if type.name == "rows":
            return self._wrong(span, "`rows` take no options")
        if type.name not in ("codebook", "graph", "probe"):
            help = 'a table names its rows\' type: `table Films of Film from "films.csv";`'
            return self._wrong(type.span, "expected `codebook`, `graph`, `rows` or `probe`", help)
        if len(paths) > 1:
            return self._wrong(paths[1].span, "only `rows` can come from several files")
        return ast.Memory(span, type.name, self._name(name), paths[0], options or ())

    def stored(self, span: Span, type: ast.TypeName, name: Token, place: Token) -> Any:
        if type.name not in _STORED:
            return self._wrong(type.span, "only a `graph` or a `codebook` is declared with `at`")
        origin = self.string(self._span(place), place)
        return ast.Memory(span, type.name, self._name(name), origin, writable=True)

    def table(self, span: Span, type: ast.TypeName, name: Token, row: Token, path: Token) -> Any:
        if type.name != "table":
            return self._wrong(type.span, "only a `table` is declared with `of`")
        origin = self.string(self._span(path), path)
        return ast.Memory(span, type.name, self._name(name), origin, (), self._name(row))

    def record(self, span: Span, kind: ast.TypeName, name: Token, *fields: Any) -> Any:
        if kind.name not in ("record", "struct"):
            return self._wrong(kind.span, "only a `record` or a `struct` is declared with fields")
        for type, bound, _, default in fields:
            if kind.name == "struct" and bound:
                self._wrong(
                    bound.span, "a struct's field has no bound", f"write `list<{type.name}>`"
                )
            elif kind.name == "record" and (type.args or default):
                title = "a record's field is a codebook or a record, with no default"
                self._wrong((default or type).span, title, "for plain data, declare a `struct`")
        if kind.name == "struct":
            plain = (ast.Parameter(type, field, default) for type, _, field, default in fields)
            return ast.Struct(span, self._name(name), tuple(plain))
        packed = (ast.Field(ast.Name(*type[:2]), bound, field) for type, bound, field, _ in fields)
        return ast.Record(span, self._name(name), tuple(packed))

    def field(self, _: Span, type: Any, bound: Token | None, name: Token, default: Any) -> Any:
        length = self.number(self._span(bound), bound) if bound else None
        return type, length, self._name(name), default

    def hyphenated_setting(self, span: Span, type: ast.TypeName, first: Token, last: Token) -> Any:
        value = ast.Name(self._span(first).to(self._span(last)), f"{first}-{last}")
        return self._setting(span, type.name, value)

    def setting(self, span: Span, name: Token, value: Token) -> Any:
        written = self.string(self._span(value), value)
        if name == "import":
            return ast.Import(span, written, None)
        return self._setting(span, str(name), ast.Name(written.span, str(written.value)))

    def _setting(self, span: Span, name: str, value: ast.Name) -> Any:
        if name not in _SETTINGS:
            help = f"a call needs brackets, as in `{name}(...)`"
            return self._wrong(span, "this is not a statement", help)
        return ast.Setting(span, name, value)

    def var(self, span: Span, copies: Token | None, name: Token, type: Any, value: Any) -> Any:
        count = self.number(self._span(copies), copies) if copies else None
        return ast.Variable(span, self._name(name), type, value, copies=count)

    def const(self, span: Span, name: Token, type: Any, value: ast.Expr) -> Any:
        return ast.Variable(span, self._name(name), type, value, constant=True)

    def typed_const(self, span: Span, type: ast.TypeName, name: Token, value: ast.Expr) -> Any:
        return self.const(span, name, type, value)

    # Statements

    def block(self, span: Span, *body: ast.Statement) -> Any:
        return ast.Block(span, body)

    def evaluate(self, span: Span, effect: ast.Expr) -> Any:
        if isinstance(effect, ast.Call | ast.Assign | ast.Step):
            return ast.Evaluate(span, effect)
        if isinstance(effect, ast.Name) and effect.text in ("break", "continue"):
            return ast.Jump(effect.span, effect.text)
        return self._wrong(
            effect.span, "this does nothing", "a statement is a call or an assignment"
        )

    def element(self, _: Span, *parts: Any) -> Any:
        return parts[0] if len(parts) == 2 else None, self._name(parts[-1])

    def foreach(self, span: Span, element: Any, items: ast.Expr, body: ast.Block) -> Any:
        return ast.Foreach(
            span, self.walk(span._replace(end=body.span.start - 1), element, items), body
        )

    def walk(self, span: Span, element: Any, items: ast.Expr) -> Any:
        return ast.Walk(span, element[0], element[1], items)

    def filter(self, _: Span, condition: ast.Expr) -> Any:
        return condition

    def comprehension(self, span: Span, item: ast.Expr, *clauses: Any) -> Any:
        return ast.Comprehension(span, item, clauses)

    def loop(self, span: Span, control: ast.Expr, counter: Token | None, body: ast.Block) -> Any:
        return ast.Loop(span, control, self._name(counter) if counter else None, body)

    if_ = staticmethod(ast.If)
    return_ = staticmethod(ast.Return)

    # Expressions

    def name(self, _: Span, token: Token) -> Any:
        return self._name(token)

    def number(self, span: Span, token: Token) -> ast.Literal:
        value = float(token)
        if token.isdigit() and value <= MAX_INT + 1 and int(token.lstrip("0") or 0) <= MAX_INT:
            return ast.Literal(span, int(token.lstrip("0") or 0))
        if token.isdigit() or math.isinf(value):
            self._wrong(span, "this number is too large")
        return ast.Literal(span, value)

    def string(self, span: Span, token: Token) -> ast.Literal:
        return ast.Literal(span, self._unescaped(span.start + 1, token[1:-1], _ESCAPES))

    def _unescaped(self, start: int, text: str, escapes: dict[str, str]) -> str:
        def meant(found: re.Match[str]) -> str:
            if found[1] not in escapes:
                span = Span(self._source, start + found.start(), start + found.end())
                help = f"for a backslash and then `{found[1]}`, write `\\{found[0]}`"
                self._problems.append(
                    Diagnostic("syntax", f"`{found[0]}` is no escape", span, help=help)
                )
            return escapes.get(found[1], "")

        return re.sub(r"\\(.)", meant, text)

    def truth(self, span: Span, token: Token) -> Any:
        return ast.Literal(span, {"true": True, "false": False}.get(token))

    def template(self, span: Span, _: Token) -> Any:
        parts: list[ast.Expr] = []
        for part in _TEMPLATE_PART.finditer(self._source.text, span.start + 2, span.end - 1):
            if part[1]:
                text = self._unescaped(part.start(), part[1], _IN_TEMPLATES)
                parts.append(ast.Literal(Span(self._source, *part.span()), text))
            else:
                parts.append(self._hole(Span(self._source, *part.span(2)), part[2]))
        return ast.Template(span, tuple(parts))

    def _hole(self, span: Span, text: str) -> ast.Expr:
        if (colon := format_mark(text)) is None:
            return self._parse_hole(span)
        format = ast.Name(span._replace(start=span.start + colon + 1), text[colon + 1 :])
        return ast.Formatted(span, self._parse_hole(span._replace(end=span.start + colon)), format)

    def list_(self, span: Span, *items: ast.Expr) -> Any:
        return ast.ListLiteral(span, items)

    def map_(self, span: Span, *items: ast.Expr) -> Any:
        return ast.MapLiteral(span, items[::2], items[1::2])

    def group(self, span: Span, inner: ast.Expr) -> Any:
        return inner._replace(span=span) if isinstance(inner, ast.Name) else inner

    def cast(self, span: Span, type: ast.Expr, operand: ast.Expr) -> Any:
        if isinstance(type, ast.Name):
            return ast.Cast(span, ast.TypeName(type.span, type.text), operand)
        self._wrong(operand.span, "expected an operator or `;` before this")
        return operand

    def call(self, span: Span, callee: ast.Expr, arguments: tuple[ast.Argument, ...]) -> Any:
        bracketed = isinstance(callee, ast.Name) and self._source.text[callee.span.start] == "("
        if bracketed and len(arguments) == 1 and not arguments[0].name:
            return self.cast(span, callee, arguments[0].value)
        return ast.Call(span, callee, arguments)

    def argument(self, _: Span, name: Token | None, value: ast.Expr) -> Any:
        return ast.Argument(self._name(name) if name else None, value)

    def member(self, span: Span, owner: ast.Expr, name: Token) -> Any:
        return ast.Member(span, owner, self._name(name))

    index = staticmethod(ast.Index)
    slice = staticmethod(ast.Slice)
    choice = staticmethod(ast.Choice)
    named_cast = staticmethod(ast.Cast)

    def unary(self, span: Span, operator: Token, operand: ast.Expr) -> Any:
        return ast.Unary(span, _operator(operator), operand)

    def binary(self, span: Span, left: ast.Expr, operator: Token, right: ast.Expr) -> Any:
        return ast.Binary(span, _operator(operator), left, right)

    def comparison(self, span: Span, *parts: Any) -> Any:
        return ast.Comparison(span, tuple(str(part) for part in parts[1::2]), parts[::2])

    def assign(self, span: Span, target: ast.Expr, operator: Token, value: ast.Expr) -> Any:
        return ast.Assign(span, target, operator[:-1] or None, value)

    def step(self, span: Span, target: ast.Expr, operator: Token) -> Any:
        return ast.Step(span, target, operator[0])
