"""A program in someone else's process: among threads, across a fork, and under torch's settings."""

import logging
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
import torch

import sutra

EMBED = "function vector main(string text) { return embed(text); }"


@contextmanager
def setting(change, value, usual):
    change(value)
    try:
        yield
    finally:
        change(usual)


@pytest.mark.parametrize("backend", ["numpy", "torch"])
@pytest.mark.parametrize(
    "host",
    [
        lambda: torch.autocast("cpu", dtype=torch.bfloat16),
        lambda: setting(torch.set_default_device, "meta", None),
        lambda: setting(torch.set_default_dtype, torch.float64, torch.float32),
        lambda: setting(torch.set_float32_matmul_precision, "medium", "highest"),
    ],
    ids=["autocast", "device", "dtype", "matmul"],
)
def test_the_hosts_settings_change_no_vector(host, backend, minilm, request):
    source = "role r; function vector main(string t) { return unrotate(r, rotate(r, embed(t))); }"
    expected = minilm.embed(["a grey heron"])[0]
    request.getfixturevalue("empty_cache")
    with host():
        vector = sutra.compile(source, backend=backend).run("a grey heron")
    assert np.abs(np.asarray(vector) - expected).max() < 1e-5


def test_the_hosts_logging_is_left_as_it_was(empty_cache, caplog):
    loggers = [logging.getLogger(name) for name in ("", "transformers", "sentence_transformers")]
    before = [logger.level for logger in loggers]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda text: sutra.compile(EMBED).run(text), "abc"))
    logging.getLogger("host").warning("still heard")
    assert "still heard" in caplog.text
    assert [logger.level for logger in loggers] == before


def test_the_top_level_runs_once_among_threads(capsys):
    source = """graph G; loop (300 as i) { G.add($"{i}", "r", "x"); } print("started");
    function int main(int n) { G.add($"new {n}", "r", "x"); return length(G); }"""
    program = sutra.compile(source, substrate="random:64")
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(program.run, range(40))) == list(range(302, 342))
    assert capsys.readouterr().out == "started\n"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_while_another_thread_is_at_work(tmp_path):
    source = f"""codebook C at "{tmp_path}/c.db";
    function string main(string t) {{ C.add(t); return snap(embed(t), C); }}"""
    program, done = sutra.compile(source), threading.Event()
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
