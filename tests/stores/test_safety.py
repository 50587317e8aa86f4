"""Stores under stress: waiting, damage, secrets and permissions."""

import signal
import subprocess
import sys

import pytest

import sutra
from sutra.core.options import Options
from sutra.core.source import Source

CROSS = """
import sys, sutra
program = sutra.compile('''graph A at ""; graph B from "";
function bool main(string n) { A.add(n, "r", "x"); return B.has(n); }
function bool look(string n) { return A.has(n) || B.has(n); }''',
    substrate="random:64", sources={"A": sys.argv[1], "B": sys.argv[2]})
for i in range(60):
    program.run(f"{sys.argv[3]} {i}")
    program.call("look", "x")
"""
ADD = 'graph G at ""; function int main() { G.add("a", "directed_by", "b"); return length(G); }'


def made(place):
    sutra.compile(ADD, substrate="random:64", sources={"G": str(place)}).run()
    return str(place)


def size(place):
    source = 'graph G from ""; function int main() { return length(G); }'
    return sutra.compile(source, substrate="random:64", sources={"G": str(place)}).run()


def test_programs_that_write_what_the_others_read(tmp_path):
    a, b, c = (made(tmp_path / f"{name}.db") for name in "abc")
    pairs = [(a, b), (b, a), (b, c), (c, a)]
    runs = [
        subprocess.Popen([sys.executable, "-c", CROSS, *pair, str(i)])
        for i, pair in enumerate(pairs)
    ]
    try:
        assert [run.wait(90) for run in runs] == [0] * 4
    finally:
        for run in runs:
            run.kill()
    assert list(map(size, (a, b, c))) == [63, 123, 63]


def test_a_run_says_that_it_waits_and_hears_ctrl_c(place, tmp_path):
    (tmp_path / "add.su").write_text(ADD)
    holder = 'graph G at ""; function void main() { G.add("c", "r", "d"); print("held"); }'
    words = [sys.executable, "-m", "sutra", "run", tmp_path / "add.su", "--substrate", "random:64"]
    seen = []

    def while_holding(_):
        with subprocess.Popen([*words, "--source", f"G={place}"], stderr=subprocess.PIPE) as run:
            seen.append(run.stderr.readline())
            run.send_signal(signal.SIGINT)
            seen.extend([run.wait(5), run.stderr.read().strip()])

    options = Options(substrate="random:64", sources={"G": made(place)})
    sutra.Program(Source("holder", holder), options, while_holding).run()
    assert b"waiting for another process" in seen[0]
    assert seen[1:] == [130, b""]


@pytest.mark.parametrize(
    "read", ['length(hop(G["a"], r)) > 0', "length(G.having(r)) > 0", 'G.has("a", r, "b")']
)
def test_a_store_that_is_only_read_knows_its_relations(place, read):
    source = f'graph G from ""; function bool main(string r) {{ return {read}; }}'
    program = sutra.compile(source, substrate="random:64", sources={"G": made(place)})
    assert program.run("directed_by")
    with pytest.raises(sutra.SutraError, match='did you mean "~directed_by"'):
        program.run("~directd_by")


@pytest.mark.parametrize("kept", [0.001, 0.01, 0.2, 0.5, 0.9, 0.999])
def test_a_truncated_store_is_an_error(tmp_path, kept, command):
    (tmp_path / "g.tsv").write_text("".join(f"n{i}\tr\tn{i + 1}\n" for i in range(2000)))
    command("store", "import", "g.db", "g.tsv", "--substrate", "random:64")
    whole = (tmp_path / "g.db").read_bytes()
    (tmp_path / "g.db").write_bytes(part := whole[: int(len(whole) * kept)])
    (tmp_path / "p.su").write_text('graph G from "g.db"; print(length(G.edges(G)));')
    for words in (
        ("run", "p.su", "--substrate", "random:64"),
        ("store", "export", "g.db", "g.csv"),
    ):
        done = command(*words)
        assert done.returncode == 1
        assert "g.db" in done.stderr
    assert (tmp_path / "g.db").read_bytes() == part


@pytest.mark.parametrize(
    "place",
    [
        "host=/nowhere user=ann password=hunter2",
        "dbname=kb password = 'hunter2 too'",
        "Server=db;Uid=ann;Pwd=hunter2",
        "postgresql+psycopg://ann:hunter2@/kb",
        "postgresql:/ann:hunter2@/kb",
        "ann:hunter2@db",
    ],
)
def test_other_ways_to_name_a_server_make_no_file_and_show_no_password(place, command, tmp_path):
    (tmp_path / "g.tsv").write_text("a\tr\tb\n")
    (tmp_path / "p.su").write_text(ADD)
    for words in (
        ("store", "import", place, "g.tsv"),
        ("store", "import", "n.db", place),
        ("store", "info", "n.db", place),
        ("run", "p.su", "--source", f"G={place}"),
    ):
        done = command(*words)
        assert done.returncode
        assert "hunter2" not in done.stdout + done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["g.tsv", "p.su"]


def test_an_export_is_no_more_open_than_the_store_or_the_file_before_it(tmp_path, command):
    made(store := tmp_path / "s.db")
    (old := tmp_path / "old.tsv").touch(0o640)
    (tmp_path / "link.tsv").symlink_to(old)
    store.chmod(0o600)
    for name in ("new.tsv", "link.tsv"):
        command("store", "export", store, name)
    assert [(tmp_path / f"{n}.tsv").stat().st_mode & 0o777 for n in ("new", "old")] == [
        0o600,
        0o640,
    ]
    assert "directed_by" in old.read_text()
