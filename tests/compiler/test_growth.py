"""Memory and steps grow no faster than the job."""

import resource
import subprocess
import sys

import pytest

import sutra
from sutra_runtime.core import footprint

HOARD = """
function int main(int n) {
    list<vector> all;
    vector v = embed($"{n}");
    loop (3000) { v = v * 1.0001; all.append(v); }
    return length(all) + n;
}"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
def test_a_batch_that_would_not_fit_runs_in_parts(tmp_path):
    """A row holds 12 MB, and 300 at once would need 3.7 GB."""
    (tmp_path / "p.su").write_text(HOARD)
    (tmp_path / "rows.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(300)))
    words = ["run", "p.su", "--each", "rows.csv", "--substrate", "random:1024"]
    done = subprocess.run(
        [sys.executable, "-m", "sutra", *words],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)),
    )
    assert done.stdout.split() == [str(3000 + n) for n in range(300)], done.stderr


def test_parts_give_what_one_batch_gives(monkeypatch, capsys):
    program = sutra.compile("function int main(int n) { print(n); return 100 % (n - 37) + n; }")
    whole = program.map("main", range(37))
    printed = capsys.readouterr().out
    refusals = iter([True, True])

    def check(coming=0):
        if footprint._watch.due < float("inf") and next(refusals, False):
            raise footprint.TooManyRows

    monkeypatch.setattr(footprint, "check", check)
    assert program.map("main", range(37)) == whole
    assert capsys.readouterr().out == printed
    assert next(refusals, None) is None
    with pytest.raises(sutra.SutraError) as caught:
        program.map("main", range(60))
    assert caught.value.row == 37


@pytest.mark.parametrize(
    "fill",
    [
        "map<int, int> m; loop (n as i) { m[i] = i; } return length(m);",
        'map<string, int> m; loop (n as i) { m[$"{i}"] = (m[$"{i}"] ?? 0) + 1; } return length(m);',
        "list<int> m; loop (n) { m.append(0); } loop (n as i) { m[i] = i; } return length(m);",
    ],
)
def test_filling_costs_steps_in_proportion(fill):
    source = f"function int main(int n) {{ {fill} }}"
    assert sutra.compile(source, max_steps=3 * 30_000).run(30_000) == 30_000


@pytest.mark.parametrize(
    "scan", ["contains(xs, -1)", "xs == xs", 'contains(text, "b")', 'matches(text, "b")']
)
def test_scanning_costs_steps(scan):
    source = f"""list<int> xs = [1]; string text = "a"; loop (18) {{ xs += xs; text += text; }}
    int seen; loop (50000) {{ if ({scan}) {{ seen++; }} }}"""
    with pytest.raises(sutra.SutraError) as caught:
        sutra.compile(source, max_steps=100_000).run()
    assert caught.value.diagnostics[0].code == "too-many-steps"
