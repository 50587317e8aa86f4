"""Both highlighters know every word of the grammar."""

import json
import re
from pathlib import Path

import pytest
from pygments.lexers import get_lexer_for_filename
from pygments.token import Error, Keyword, Operator

from sutra.core.types import GENERIC, NAMED
from sutra.syntax import scan
from sutra.syntax.parse import parser

ROOT = Path(__file__).parents[2]
WORDS = {
    word
    for terminal in parser().terminals
    if re.fullmatch(r"[a-zA-Z|()]+(\\b)?", terminal.pattern.value)
    for word in re.findall(r"[a-zA-Z]+", terminal.pattern.value.removesuffix("\\b"))
}


def test_the_lists_of_words_are_the_grammars():
    assert {*scan.KEYWORDS, *scan.CONSTANTS, *scan.OPERATOR_WORDS} == WORDS


@pytest.mark.parametrize("word", sorted({*WORDS, *scan.DECLARATIONS, *NAMED, *GENERIC}))
def test_each_word_is_highlighted(word):
    (kind, text), *_ = get_lexer_for_filename("a.su").get_tokens(f"{word} x")
    assert text == word
    assert kind in Keyword or kind in Operator
    rules = json.loads((ROOT / "editors/vscode/sutra.tmLanguage.json").read_text())["patterns"]
    matches = (re.match(rule["match"], f"{word} x") for rule in rules if "match" in rule)
    assert next(filter(None, matches))[0] == word


def test_a_jump_is_a_keyword_only_as_a_statement():
    tokens = get_lexer_for_filename("a.su").get_tokens("break = 1; continue;")
    assert [text for kind, text in tokens if kind in Keyword] == ["continue"]


def test_every_example_lexes():
    lexer = get_lexer_for_filename("a.su")
    for path in [*ROOT.glob("examples/*.su"), *ROOT.glob("tests/corpus/run/*.su")]:
        assert Error not in {kind for kind, _ in lexer.get_tokens(path.read_text("utf-8"))}, path
