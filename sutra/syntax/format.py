"""The formatter. It changes only the space between tokens, and keeps every comment in its place."""

import re
from itertools import pairwise
from typing import Any

from lark import Token, Tree

from sutra.core import recursion
from sutra.core.source import Source
from sutra.syntax.layout import BLANK, BREAK, NOTHING, SPACE, Doc, Group, Indent, Remark, render
from sutra.syntax.parse import parse, parser
from sutra.syntax.scan import CLOSERS, COMMENT

Node = Any  # one of Lark's trees, or a token

_COMMENTS = re.compile(f"({COMMENT})")
_LISTS = ("arguments", "parameters", "paths")
_CHAINS = ("binary", "comparison")
_TIGHT = ("member", "index", "slice", "call", "step", "type_name", "named_cast")
_HEADS = (
    "if_",
    "loop",
    "foreach",
    "walk",
    "filter",
    "from_file",
)  # these keep a space before their bracket
_COMPOUND = ("block", "if_", "loop", "foreach", "function", "record", "test")


def format_source(source: Source) -> str:
    with recursion.room:
        parse(source)  # for its diagnostics and its limits
        tree = parser(every_token=True).parse(source.text, "program")
        return render(_Formatter(source.text, tree).program(tree))


def _kind(node: Node) -> str:
    return str(node.data) if isinstance(node, Tree) else ""


def _children(node: Node) -> list[Node]:
    """With lists spliced in, and a chain of operators of one rank made flat."""
    children: list[Node] = []
    for child in node.children:
        if _kind(child) in _LISTS:
            children += _children(child)
        elif child is not None:
            children.append(child)
    return children


def _first(node: Node) -> Token:
    while isinstance(node, Tree):
        node = _children(node)[0]
    token: Token = node
    return token


def _tokens(node: Node) -> list[Token]:
    found, pending = [], [node]
    while pending:
        if isinstance(node := pending.pop(), Tree):
            pending += reversed(_children(node))
        else:
            found.append(node)
    return found


def _is(node: Node, *marks: str) -> bool:
    return isinstance(node, Token) and str(node) in marks


class _Formatter:
    def __init__(self, text: str, tree: Tree[Token]) -> None:
        # By where each token starts: the comments above it and after it, and a blank line before.
        self._above: dict[int, list[Doc]] = {}
        self._after: dict[int, list[Doc]] = {}
        self._spaced: set[int] = set()
        self._end = len(text)
        places: list[Any] = [(t.start_pos, t.end_pos) for t in _tokens(tree)]
        for (last, end), (start, _) in pairwise([(-1, 0), *places, (len(text), 0)]):
            self._place(_COMMENTS.split(text[end:start]), last, start)

    def _place(self, gap: list[str], last: int, next: int) -> None:
        """`gap` is the white space between two tokens, and the comments in it, by turns."""
        above, after = self._above.setdefault(next, []), self._after.setdefault(last, [])
        is_after = last >= 0
        for space, comment in zip(gap[::2], [*gap[1::2], ""], strict=True):
            is_after &= "\n" not in space
            is_blank = space.count("\n") > 1
            if comment and is_after:
                after.append(Remark(comment.rstrip(), not comment.startswith("/*")))
                continue
            if is_blank and not above:
                self._spaced.add(next)
            if comment or above:
                above += [BLANK if is_blank and above else BREAK, comment.rstrip()]

    def _token(self, token: Token) -> Doc:
        start = token.start_pos or 0
        return [*self._above.pop(start, []), str(token), *self._after[start]]

    def _lines(self, items: list[Node], end: int, gap: Doc) -> list[Doc]:
        """Statements, and the comments before the token at `end`. One blank line is kept."""
        docs: list[Doc] = []
        for before, item in pairwise([None, *items]):
            start = _first(item).start_pos
            is_apart = before is not None and (
                start in self._spaced
                or not {"function", "test"}.isdisjoint(map(_kind, (before, item)))
            )
            docs += [BLANK if is_apart else gap, self._doc(item)]
        if comments := self._above.pop(end, []):
            docs += [BLANK if items and end in self._spaced else BREAK, *comments[:-2], BREAK]
        return docs

    def program(self, tree: Tree[Token]) -> Doc:
        return self._lines(_children(tree), self._end, BREAK)

    def _braces(self, nodes: list[Any], may_join: bool) -> Doc:
        opening, *items, closing = nodes
        gap = SPACE if may_join else BREAK
        start, lines = self._token(opening), self._lines(items, closing.start_pos, gap)
        return [start, Indent(lines), gap if items else NOTHING, self._token(closing)]

    def _brackets(self, nodes: list[Any], kind: str) -> Doc:
        """All on one line; or on one line of their own; or one to a line."""
        opening, *inner, closing = nodes
        start, items = self._token(opening), list[list[Node]]([[]])
        for node in inner:
            items += [[]] if _kind(node) in ("walk", "filter") else []
            items[-1].append(node)
            items += [[]] if _is(node, ",") else []
        has_last_comma = (
            bool(inner) and not items[-1]
        )  # which keeps the items on lines of their own
        are_short = opening != "(" and all(len(_tokens(node)) == 1 for node in inner)
        first, *rest = [self._row(kind, item) for item in items[: len(items) - has_last_comma]]
        edge = BREAK if has_last_comma else NOTHING if inner else ""
        gap = BREAK if has_last_comma and not are_short else SPACE
        body = [first, *(Group([gap, doc]) if are_short else [gap, doc] for doc in rest)]
        comments = self._above.pop(closing.start_pos, [])
        lines = Indent([edge, Group(body), *comments])
        return Group([start, lines, edge, self._token(closing)])

    def _row(self, kind: str, nodes: list[Node]) -> Doc:
        """Nodes side by side, with each bracketed run as a group."""
        docs: list[Doc] = []
        position = 0
        while position < len(nodes):
            node, end = nodes[position], position + 1
            docs.append(" " if position and _spaced(kind, nodes[position - 1], node) else "")
            if _is(node, *CLOSERS):
                while not _is(nodes[end - 1], CLOSERS[str(node)]):
                    end += 1
                run = nodes[position:end]
                docs.append(
                    Group([self._braces(run, True)])
                    if kind == "record"
                    else self._brackets(run, kind if kind == "slice" else "")
                )
            elif _kind(node) == "block":
                docs.append(
                    self._block(
                        node,
                        may_join=kind not in ("function", "test")
                        and not any(_is(n, "else") for n in nodes)
                        and kind != "else",
                    )
                )
            elif _kind(node) == "if_":
                docs.append(self._row("else", _children(node)))
            else:
                docs.append(self._doc(node))
            position = end
        return docs

    def _block(self, node: Tree[Token], may_join: bool) -> Doc:
        """One simple statement may share the line of its `if` or loop."""
        nodes = _children(node)
        return Group(
            [self._braces(nodes, may_join and len(nodes) == 3 and _kind(nodes[1]) not in _COMPOUND)]
        )

    def _doc(self, node: Node) -> Doc:
        if isinstance(node, Token):
            return self._token(node)
        kind, nodes = _kind(node), _children(node)
        if kind == "block":
            return self._block(node, may_join=False)
        # A comment above a statement or an item is no reason to break it up.
        above = self._above.pop(_first(node).start_pos or 0, [])
        if kind == "choice":
            condition, *rest = map(self._doc, nodes)
            sides: list[Doc] = [SPACE, rest[0], " ", rest[1], SPACE, rest[2], " ", rest[3]]
            return [*above, Group([condition, Indent(sides)])]
        if kind not in _CHAINS:
            return [*above, self._row(kind, nodes)]
        while _kind(nodes[0]) == kind == "binary" and _rank(nodes[0].children[1]) == _rank(
            nodes[1]
        ):
            nodes[:1] = _children(nodes[0])
        first, *rest = map(self._doc, nodes)
        links: list[Doc] = [
            [SPACE, mark, " ", doc] for mark, doc in zip(rest[::2], rest[1::2], strict=True)
        ]
        return [*above, Group([first, Indent(links)])]


def _rank(operator: Any) -> str:
    return {"-": "+", "/": "*", "%": "*"}.get(str(operator), str(operator))


def _spaced(kind: str, before: Node, node: Node) -> bool:
    """Whether a space goes between two parts of a node of this kind."""
    if _is(node, ",", ";") or (_is(node, ":") and kind not in ("var", "const")):
        return False
    if kind == "unary":
        return str(before).isalpha() or str(before) + _first(node)[0] in ("--", "++")
    if kind in _TIGHT:
        return _is(before, ",") or (kind == "call" and _kind(before) == "group")
    if kind == "hyphenated_setting":
        return not (_is(before, "-") or _is(node, "-"))
    return not _is(node, "(", "[") or kind in (*_HEADS, "else")
