"""One program shared between threads, and across a fork."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import sutra


def test_the_top_level_runs_once_among_threads(capsys):
    source = """graph G; loop (300 as i) { G.add($"{i}", "r", "x"); } print("started");
    function int main(int n) { G.add($"new {n}", "r", "x"); return length(G); }"""
    program = sutra.compile(source, substrate="random:64")
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(program.run, range(40))) == list(range(302, 342))
    assert capsys.readouterr().out == "started\n"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("substrate", ["random:256", "minilm"], ids=["random", "model"])
def test_a_fork_while_another_thread_is_at_work(tmp_path, substrate):
    source = f"""codebook C at "{tmp_path}/c.db";
    function string main(string t) {{ C.add(t); return snap(embed(t), C); }}"""
    program, done = sutra.compile(source, substrate=substrate), threading.Event()
    program.run("the first")

    def work():
        for number in range(10**9):
            program.run(f"text {number}")
            if done.wait(0.02):
                return

    def child(text):
        assert program.run(text) == text

    (worker := threading.Thread(target=work)).start()
    try:
        for animal in ("heron", "badger", "squid", "moth"):
            process = multiprocessing.get_context("fork").Process(target=child, args=[animal])
            process.start()
            process.join(60)
            process.kill()
            assert process.exitcode == 0
    finally:
        done.set()
        worker.join()
