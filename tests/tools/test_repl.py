"""The REPL: its state through a pipe, and its editing through a real terminal."""

import os
import sys

import pexpect
import pytest

import sutra
from sutra.core.options import Options
from sutra.driver.workspace import Workspace


@pytest.fixture
def run():
    workspace = Workspace(Options(substrate="random:64"), print)
    return lambda text: (value := workspace.run(text)) and value.raw


def test_an_error_loses_no_state(run, tmp_path):
    run('int x = 1; graph G; G.add("a", "r", "b")')
    for bad in ("x = 5; x / 0", "int y = 2; nope", 'G.remove("a"); assert(false);', "x +"):
        with pytest.raises(sutra.SutraError):
            run(bad)
    with pytest.raises(sutra.SutraError, match="cannot use the store"):
        run(f'graph H at "{tmp_path}/no/such/folder.db";')
    assert (run("x"), run("length(G);"), run("_ + 1")) == (1, 2, 3)
    with pytest.raises(sutra.SutraError, match="no variable `y`"):
        run("y")


def test_names_can_be_declared_again(run):
    run("var x = 2; function int f() { return x; } function int g() { return f() + f(); }")
    assert run("var x = x + 1; g()") == 6
    assert run("x = 4; g()") == 8
    assert run("function int f() { return 1; } g()") == 2
    with pytest.raises(sutra.SutraError, match="expected `int`, found `string`"):
        run('function string f() { return ""; }')
    assert run('var x = "text"; x') == "text"
    run('codebook C = ["a"]; record R { C c; }')
    assert run('codebook C = ["b"]; record R { C c; } R("b").c.label') == "b"


def test_settings_come_first():
    workspace = Workspace(Options(), print)
    workspace.run('substrate "random:32";')
    assert workspace.run("binding rotation; zero_vector()").raw.shape == (1, 32)
    with pytest.raises(sutra.SutraError, match="the substrate is random:32"):
        workspace.run('substrate "random:64";')


def test_spaces_stay_apart_across_cells(run, small_probe):
    run(f'probe R from "{small_probe}"; vector seen = R["peso"];')
    assert run("snap(seen, R).label") == "peso"
    with pytest.raises(sutra.SutraError, match="cannot be mixed"):
        run('seen + embed("peso")')


def test_values_are_readable(command):
    lines = (
        'codebook A = ["cat", "dog",\n"car"];\nA["cat"] * 2\nsnap(_, A)\nsnap(embed("tax"), A)\n'
    )
    vector, found, missed = command("repl", input=lines).stdout.splitlines()
    assert vector.startswith('vector of 384, length 2.000; nearest "cat" 1.00, "dog" 0.')
    assert found.startswith('"cat" (score 1.00, confidence 1.00; runner-up "dog" 0.')
    assert missed.startswith("not found in A: ")


def terminal(tmp_path):
    env = {
        **os.environ,
        "XDG_STATE_HOME": str(tmp_path),
        "TERM": "xterm",
        "PROMPT_TOOLKIT_NO_CPR": "1",
    }
    words = ["-m", "sutra", "repl", "--substrate", "random:64"]
    child = pexpect.spawn(sys.executable, words, env=env, encoding="utf-8", timeout=30)
    child.expect("su>")
    return child


def enter(child, keys, answer):
    child.send(f"{keys}\r")
    child.expect(answer)
    child.expect("su>")


def test_in_a_terminal(tmp_path):
    child = terminal(tmp_path)
    child.send("function int sevenfold(int n) {\r")
    child.expect(r"\x1b\[[0-9;]*mfunction")  # highlighted
    enter(child, "return 7 * n; }", "\r\n")
    child.send("sevenf\t")
    child.expect("old")
    enter(child, "(111)", "777")
    enter(child, "1 / 0", "division by zero")
    child.send("print(1); loop (true) {}\r")
    child.expect("1\r\n")
    child.sendintr()
    child.expect("interrupted")
    child.expect("su>")
    enter(child, "_ + 222", "999")
    enter(child, "12 * 12", "144")
    child.sendeof()
    child.expect(pexpect.EOF)
    assert child.wait() == 0

    child = terminal(tmp_path)
    child.expect(pexpect.TIMEOUT, timeout=0.3)  # the history loads in the background
    enter(child, "\x1b[A", "144")
    child.close()


def test_a_trace_shows_each_snap_and_hop(command, tmp_path):
    (tmp_path / "g.tsv").write_text("cat\teats\tfish\n")
    (tmp_path / "p.su").write_text(
        'graph G from "g.tsv";\nfunction nodes main(string s) {\n'
        'return hop(snap(embed(s), G), "eats");\n}'
    )
    result = command("run", "p.su", "--trace", "--each", "-", input="s\ncat\ntax\n")
    snapped, hopped, walked, missed = result.stderr.splitlines()[:4]
    assert snapped.startswith('p.su:3:12: snap in G: "cat", confidence 1.00; the best candidates')
    assert hopped == 'p.su:3:8: hop "eats" from ["cat"] to ["fish"]'
    assert walked == 'p.su:3:8: walk "cat" -eats-> "fish"'
    assert missed.startswith("p.su:3:12: snap not found in G: ")
    assert result.stdout.startswith('["fish"]\nerror')
