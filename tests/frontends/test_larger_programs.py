"""Imports, tests, structs and defaults, through the front ends."""

import pickle

import pytest

import sutra

LIBRARY = """
codebook Words from "words.txt";
struct Line { string item; int count = 1; }
function int double(int n) { return 2 * n; }
test "doubles" { assert(double(2) == 4); }
"""
MAIN = """
import "lib/shop.su";
substrate "random:64";
graph Notes at "notes.db";
function tuple<shop.Line, set<int>> main(shop.Line line, set<int> seen = [2], int times = 2) {
    seen.add(length(shop.Words));
    return [line.with(count: line.count * times), seen];
}
test "writes" { Notes.add("a", "to", "b"); assert(Notes.has("a")); }
test "sees no other test's writes" { assert(!Notes.has("a")); }
test "fails" { print("some context"); assert(shop.double(2) < 3, "too much"); }
"""


@pytest.fixture
def main(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/words.txt").write_text("tea\n")
    (tmp_path / "lib/shop.su").write_text(LIBRARY)
    (tmp_path / "main.su").write_text(MAIN)
    return tmp_path / "main.su"


def test_sutra_test(main, command):
    result = command("test", ".")
    lines = result.stdout.splitlines()
    assert [line.partition(":")[0] for line in lines[:4]] == ["ok", "ok", "ok", "FAILED"]
    assert all(part in result.stdout for part in ("some context", "left: 4", "right: 3"))
    assert (result.returncode, lines[-1]) == (1, "3 passed, 1 failed")
    assert command("test", "lib/shop.su").returncode == 0
    assert "edges: 0" in command("store", "info", "notes.db").stdout
    main.write_text("print(1);")
    assert "no tests" in command("test", main).stderr
    main.write_text('test "checked" { nothing(); }')
    assert (command("check", main).returncode, command("run", main).returncode) == (1, 0)


def test_values_in_python(main):
    program = pickle.loads(pickle.dumps(sutra.load(main)))
    assert program.run({"item": "tea"}) == [{"item": "tea", "count": 2}, {1, 2}]
    assert program.map("main", [{"item": "a", "count": 3}], times=[3])[0][0]["count"] == 9
    assert program.run('{"item": "tea"}', {5})[1] == {1, 5}
    for line, words in (({}, "lacks the field"), ({"item": "a", "cuont": 1}, "no field")):
        with pytest.raises(sutra.SutraError, match=words):
            program.run(line)


def test_values_in_files(main, command, tmp_path):
    (tmp_path / "more.txt").write_text("a\nb\nc\n")
    rows = '{"line": {"item": "a"}}\n{"line": {"item": "b"}, "Times": 5, "seen": []}\n'
    result = command(
        "run", main, "--each", "-", "--json", "--source", "shop.Words=more.txt", input=rows
    )
    assert result.stdout.splitlines() == [
        '[{"item": "a", "count": 2}, [2, 3]]',
        '[{"item": "b", "count": 5}, [3]]',
    ]


def test_the_repl(main, command):
    cells = (
        'import "lib/shop.su"\nfunction int double(int n) { return 0; }\nshop.double(4)\n'
        "struct P { int x = 1; }\n[P(x).x foreach (var x in range(2))]\n"
        'test "t" { assert(1 < 2); }\nshop.Line("tea")\n'
    )
    shown = command("repl", input=cells)
    assert (shown.stdout, shown.stderr) == ('8\n[0, 1]\nok: t\n{"item": "tea", "count": 1}\n', "")


@pytest.mark.parametrize(
    ("library", "words"),
    [
        ('import "../main.su";', "main.su imports shop.su imports main.su"),
        ('import "nowhere.su";', "cannot read"),
        ('import "link.su";', "only a `.su` file"),
        ('import "my-lib.su";', "is not a name"),
        ("binding rotation;", "needs the binding rotation"),
        ("function int f() { return length(Notes); }", "no variable `Notes`"),
        ("int = 1;", r"shop\.su:1"),
    ],
)
def test_a_faulty_import(main, library, words):
    (main.parent / "lib/link.su").symlink_to(main.parent / "lib/words.txt")
    (main.parent / "lib/shop.su").write_text(library)
    with pytest.raises(sutra.SutraError, match=words):
        sutra.load(main)
