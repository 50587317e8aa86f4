"""Copies of a program: pickled, and on a real Dask cluster on loopback."""

import os
import pickle
import signal
import subprocess
import sys

import postgres
import pytest
from distributed import LocalCluster

import sutra

SOURCE = """
substrate "random:256";
codebook Words from "words.txt";
print("started");
function string main(int n) {
    if (n % 500 == 0) { print(n); }
    int sum = 0;
    loop (300) { sum += iterator; }
    return $"{snap(embed($"w{n % 12}"), Words).label} {sum + n}";
}
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "p.su").write_text(SOURCE)
    (tmp_path / "words.txt").write_text("\n".join(f"w{i}" for i in range(11)))
    (tmp_path / "rows.csv").write_text("n\n" + "\n".join(map(str, range(8193))))


def test_a_pickled_program_runs_from_any_folder(files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(sutra.load("p.su", sources={"Words": "words.txt"}))
    monkeypatch.chdir(tmp_path.parent)
    assert pickle.loads(pickled).run(1) == "w1 45151"


def test_memory_with_no_place_is_not_silently_left_behind():
    source = 'codebook C; C.add("a"); function int main(string s) { C.add(s); return length(C); }'
    program = sutra.compile(source, substrate="random:64")
    assert pickle.loads(pickle.dumps(program)).run("b") == program.run("b") == 2
    with pytest.raises(sutra.SutraError, match="no place"):
        pickle.dumps(program)


def test_a_cluster_gives_the_local_output_though_a_worker_dies(files, command, tmp_path):
    words = ["run", "p.su", "--each", "rows.csv"]
    local = command(*words)
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        run = subprocess.Popen(
            [sys.executable, "-m", "sutra", *words, "--cluster", cluster.scheduler_address],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            text=True,
        )
        start = run.stdout.read(1000)
        assert run.poll() is None
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert start + run.stdout.read() == local.stdout
        assert run.wait() == local.returncode == 1


def test_a_program_that_writes_stays_local(command, tmp_path):
    (tmp_path / "w.su").write_text(
        'codebook C at "c.db"; function void main(string s) { C.add(s); }'
    )
    address = f"127.0.0.1:{postgres.free_port()}"
    result = command("run", "w.su", "--each", "-", "--cluster", address, input="s\na\n")
    assert (result.returncode, "writes to a store" in result.stderr) == (2, True)
