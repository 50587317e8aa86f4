"""The formatter is idempotent, and keeps the syntax tree and every comment."""

import random
import re
from pathlib import Path

import pytest
from compiler.programs import generate
from compiler.sentences import sentence

from sutra import SutraError
from sutra.core import recursion
from sutra.core.source import Source, Span
from sutra.loader.source import read_source
from sutra.syntax.format import format_source
from sutra.syntax.parse import parse, parser
from sutra.syntax.scan import COMMENT

ROOT = Path(__file__).parents[2]
FILLERS = [
    " ",
    "\n",
    "\n\n\n",
    " // a\n",
    "/* b */",
    "\n/* c\n d */ ",
    "\n\n# e\n\n",
    " /*f*/ // g\n",
]


def shape(node):
    if isinstance(node, Span):
        return None
    return (type(node).__name__, *map(shape, node)) if isinstance(node, tuple) else node


def comments(text):
    string = r'"(?:[^"\\\n]|\\.)*"'
    return [found.rstrip() for found in re.findall(f"{string}|({COMMENT})", text) if found]


def formatted(text):
    return format_source(Source("p.su", text))


def assert_kept(text):
    once = formatted(text)
    with recursion.room:
        assert shape(parse(Source("", once))) == shape(parse(Source("", text)))
    assert comments(once) == comments(Source("", text).text)
    assert formatted(once) == once


def test_on_the_corpus_and_the_examples():
    done = 0
    for path in [*ROOT.glob("tests/corpus/*/*.su"), *ROOT.glob("examples/*.su")]:
        try:
            parse(source := read_source(path))
        except SutraError:
            continue
        assert_kept(source.text)
        done += 1
    assert done > 80


@pytest.mark.parametrize("seed", range(40))
def test_on_generated_programs_with_comments_anywhere(seed):
    text, chance = generate(seed, "data"), random.Random(seed)
    assert_kept(text)
    tree = parser(every_token=True).parse(text, "program")
    tokens = tree.scan_values(lambda value: value is not None)
    odds = 0.02 * (seed % 10 + 1)
    assert_kept("".join(f"{t} {chance.choice(FILLERS) * (chance.random() < odds)}" for t in tokens))


def test_on_programs_from_the_grammar():
    done = 0
    for seed in range(800):
        try:
            parse(Source("", text := sentence(random.Random(seed))))
        except SutraError:
            continue
        assert_kept(text)
        done += 1
    assert done > 100


def test_the_style():
    text = """record  P{W[2] a;W b;};binding sign-flip;var[2]xs:map<int,list<int>> ={1:[- -1]};


    function int f(int a,int b){
    if(a<b)return(int)(a);else if(not true){a++;}else{}
    loop(3 as i){b+=- a*(number)i;}// why
    }"""
    assert formatted(text) == (
        "record P { W[2] a; W b; };\n"
        "binding sign-flip;\n"
        "var[2] xs : map<int, list<int>> = {1: [- -1]};\n"
        "\n"
        "function int f(int a, int b) {\n"
        "    if (a < b) return (int) (a); else if (not true) {\n"
        "        a++;\n"
        "    } else {}\n"
        "    loop (3 as i) { b += -a * (number) i; } // why\n"
        "}\n"
    )


def test_long_and_deep_input():
    assert max(map(len, formatted(f"int x = {' + '.join(['1'] * 2000)};").splitlines())) <= 100
    assert_kept(f"int x = {'(' * 500}1{')' * 500};")
    assert formatted("") == ""


def test_the_command(command, tmp_path):
    (tmp_path / "a.su").write_text("print( 1 );")
    (tmp_path / "bad.su").write_text("print( 1 ")
    assert command("fmt", "--check", "a.su").returncode == 1
    result = command("fmt", ".")
    assert (result.returncode, "bad.su:1" in result.stderr) == (1, True)
    assert [(tmp_path / name).read_text() for name in ("a.su", "bad.su")] == [
        "print(1);\n",
        "print( 1 ",
    ]
    assert command("fmt", "--check", "a.su").returncode == 0
    assert command("fmt", "-", input="role a,b;").stdout == "role a, b;\n"
