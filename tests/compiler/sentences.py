"""Random programs derived from the grammar's own rules, with no regard for types."""

from functools import cache

from sutra.syntax.parse import parser

HEAD = """
substrate "random:128"; codebook C = ["a", "b"]; record R { C a; C[2] b; } role r;
int a; vector b = "b"; list<string> xs = ["a"]; map<vector, int> m; Axon x; R rec;
struct S { int a = 1; set<int> b; } S s;
"""
SPELLINGS = {
    "NAME": "a a b b xs m x rec r C R int vector string list tuple match role codebook record "
    "embed bind snap print length found add item with decode Math min struct set test import "
    "break continue has remove keys sum range assert S s",
    "IMPORTED_TYPE": "a.b",
    "NUMBER": "0 1 2.5",
    "STRING": '"" "a" "b"',
    "TEMPLATE": '$"{a}" $"{1}{"a"}"',
    "OR": "or", "XOR": "nand", "AND": "and", "NOT": "not",
    "_FROM": "from", "_OF": "of", "_AT": "at", "_IN": "in",
}  # fmt: skip


@cache
def _rules():
    """Each symbol's expansions, with the one that ends soonest first."""
    rules, pending = {}, [(r.origin.name, [s.name for s in r.expansion]) for r in parser().rules]
    symbols = {name for name, _ in pending}
    while pending:
        ready = [rule for rule in pending if all(p in rules or p not in symbols for p in rule[1])]
        for name, parts in ready:
            rules.setdefault(name, []).append(parts)
            pending.remove((name, parts))
    return rules


def _derive(choices, symbol, depth):
    if symbol in SPELLINGS:
        return choices.choice(SPELLINGS[symbol].split())
    if symbol not in _rules():
        return parser().get_terminal(symbol).pattern.value
    expansions = _rules()[symbol]
    # A symbol that can pass straight on is a level of precedence, and mostly does so.
    passes_on = len(expansions[0]) == 1 and len(expansions) < 4 and choices.random() < 0.75
    expansion = expansions[0] if passes_on or depth > 30 else choices.choice(expansions)
    return " ".join(_derive(choices, part, depth + 1) for part in expansion)


def sentence(choices):
    form, symbol = choices.choice([("%s", "statement"), ("%s", "function"), ("print(%s);", "expr")])
    return HEAD + form % _derive(choices, symbol, 0)
