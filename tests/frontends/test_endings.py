"""Runs that are cut short end cleanly."""

import json
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

TALKER = 'function void main() { loop (900000) { print("a line"); } }'


@pytest.fixture
def start(tmp_path):
    def run(source, **options):
        (tmp_path / "p.su").write_text(source)
        words = [sys.executable, "-m", "sutra", "run", tmp_path / "p.su"]
        return subprocess.Popen(
            words, **{"stdout": subprocess.PIPE, **options}, stderr=subprocess.PIPE, text=True
        )

    return run


def test_a_closed_pipe(start):
    run = start(TALKER)
    assert run.stdout.readline() == "a line\n"
    run.stdout.close()
    assert (run.stderr.read(), run.wait()) == ("", 1)


def test_ctrl_c(start):
    run = start(TALKER, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    run.stdout.readline()
    run.send_signal(signal.SIGINT)
    assert (run.communicate()[1].strip(), run.returncode) == ("", 130)


def no_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


def test_no_room_for_the_output(start, tmp_path):
    with (tmp_path / "out").open("w") as file:
        run = start(TALKER, stdout=file, preexec_fn=no_room)
        message = run.communicate()[1]
    assert (message.count("\n"), message.startswith("error: "), run.returncode) == (1, True, 1)


def test_no_room_for_the_cache(start, tmp_path, empty_cache):
    (tmp_path / "w.txt").write_text("".join(f"w{i}\n" for i in range(3000)))
    source = 'substrate "random:64"; codebook W from "w.txt"; print(snap(W["w1"], W).label);'
    message = start(source, preexec_fn=no_room).communicate()[1]
    assert message.startswith("error[cache]: cannot use the cache")
    assert start(source).communicate()[0] == "w1\n"


@pytest.mark.parametrize("after", [0, 0.1, 0.3, 1, 3])
@pytest.mark.skipif(sys.platform != "linux", reason="it watches the process in /proc")
def test_ctrl_c_while_libraries_and_a_model_load(start, after, empty_cache):
    source = 'loop (99999 as i) { print(magnitude(embed($"text {i}"))); }'
    run = start(source, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while not Path(f"/proc/{run.pid}/maps").read_text().count("numpy"):  # Sutra's code has begun
        time.sleep(0.01)
    time.sleep(after)
    run.send_signal(signal.SIGINT)
    assert (run.communicate(timeout=20)[1].strip(), run.returncode) == ("", 130)


@pytest.mark.parametrize(
    ("methods", "status"), [(["shutdown", "exit"], 0), (["exit"], 1), (["shutdown"], 0), ([], 0)]
)
def test_the_language_server_ends_quietly(methods, status):
    messages = [{"id": 0, "method": "initialize", "params": {"capabilities": {}}}]
    messages += [{"method": name} | ({} if name == "exit" else {"id": 1}) for name in methods]
    bodies = (json.dumps({"jsonrpc": "2.0", **message}) for message in messages)
    words = [sys.executable, "-m", "sutra", "lsp"]
    with subprocess.Popen(
        words, **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    ) as run:
        run.stdin.write("".join(f"Content-Length: {len(b)}\r\n\r\n{b}" for b in bodies).encode())
        run.stdin.flush()
        if "exit" not in methods:  # an editor may also just close the pipe
            run.stdin.close()
        assert (run.wait(20), run.stderr.read()) == (status, b"")
