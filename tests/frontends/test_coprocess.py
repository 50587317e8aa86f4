"""`--each -` answers each line as it arrives."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

PROGRAM = 'function string main(string text, int n) { return $"{text}:{int_div(6, n)}"; }'
TALKS = {
    "json": ("", '{"text": "a", "n": 1}\n', '{"text": \n', '{"text": "b,c", "n": 2}\n\n'),
    "csv": ("text,n\r\n", "a,1\r\n", "a\r\n", '"b,c",2\r\n\r\n'),
    "tabs": ("Report\n\nText\tN\n", "a\t1\n", "a\t0\n", '"b,c"\t2\n'),
}


@pytest.fixture
def child(tmp_path):
    (tmp_path / "p.su").write_text(PROGRAM)
    words = [sys.executable, "-m", "sutra", "run", tmp_path / "p.su", "--each", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with ThreadPoolExecutor(1) as reader, subprocess.Popen(words, bufsize=0, **pipes) as process:
        process.answer = lambda: reader.submit(process.stdout.readline).result(30).decode()
        yield process
        process.kill()


@pytest.mark.parametrize("talk", TALKS.values(), ids=list(TALKS))
def test_each_line_is_answered_before_the_next_is_sent(child, talk):
    header, first, bad, second = talk
    child.stdin.write(header.encode())
    time.sleep(1)
    for line, start in [(first, "a:6"), (bad, "error: "), (second, "b,c:3")] * 12:
        child.stdin.write(line.encode())
        assert child.answer().startswith(start)
    child.stdin.close()
    assert (child.wait(30), child.stdout.read()) == (1, b"")


def test_a_pipe_gives_what_a_file_does(command, tmp_path):
    rows = "text,n\n" + "".join(f'"t\n{i}",{i % 4}\n' for i in range(5000))
    (tmp_path / "p.su").write_text(PROGRAM)
    (tmp_path / "rows.csv").write_text(rows)
    piped = command("run", "p.su", "--each", "-", "--csv", input=rows).stdout
    assert piped == command("run", "p.su", "--each", "rows.csv", "--csv").stdout
