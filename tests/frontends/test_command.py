import csv
import io
import json
from importlib.metadata import version
from pathlib import Path

import pytest

from sutra_runtime.algebra.binding import SCHEMES

COMPOSE = Path(__file__).parents[2] / "examples/compose.su"
PROGRAM = """
substrate "random:64";
codebook Words = ["cat", "dog"];
function number main(int n) { print($"at {n}"); return 6 / n; }
function string echo(string text) { return text; }
function match find(string text) { return snap(embed(text), Words); }
function vector same(vector v) { return v; }
function tuple all(number x, bool b, list<int> ns) { return [x, b, ns]; }
"""


@pytest.fixture
def run(command, tmp_path):
    (tmp_path / "p.su").write_text(PROGRAM)
    return lambda *words, **options: command("run", "p.su", *words, **options)


@pytest.mark.parametrize(
    "flags", [["--substrate", "e5-small"], ["--raw"], *(["--binding", name] for name in SCHEMES)]
)
def test_compose_in_every_setting(command, flags):
    assert command("run", COMPOSE, *flags).stdout == "dog chases cat, which was chasing nobody\n"


def test_arguments_are_converted(run):
    assert run("-3").stdout == "at -3\n-2.0\n"
    assert (
        run("--call", "all", "1e3", "TRUE", "[1, 2]", "--json").stdout == "[1000.0, true, [1, 2]]\n"
    )
    assert run("--call", "echo", "--", "--json").stdout == "--json\n"


def test_json_values(run):
    found, missing = (
        json.loads(run("--call", "find", word, "--json").stdout) for word in ("cat", "car")
    )
    assert found == {
        "found": True,
        "label": "cat",
        "score": pytest.approx(1, abs=0.01),
        "confidence": 1,
    }
    assert (missing["found"], missing["label"]) == (False, None)
    vector = run("--call", "same", "cat", "--json").stdout
    assert len(json.loads(vector)) == 64
    assert run("--call", "same", vector, "--json").stdout == vector


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "`main` takes `int n`"),
        (["x"], 'expected `int`, found "x"'),
        (["1", "--jsn"], "no such option: --jsn"),
        (["1", "--csv"], "--csv needs --each"),
        (["1", "--call", "ech"], 'did you mean "echo"'),
        (["1", "--substrate", "minlm"], 'did you mean "minilm"'),
        (["1", "--binding", "xor"], "choose sign-flip"),
        (["1", "--source", "Word=x"], 'did you mean "Words"'),
        (["1", "--source", "Words"], "NAME=PATH"),
        (["1", "--max-steps", "0"], "positive"),
    ],
)
def test_wrong_usage_is_status_2(run, words, message):
    result = run(*words)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_faults_are_status_1(run, command, tmp_path):
    result = run("0")
    assert (result.returncode, "--> p.su:4:" in result.stderr) == (1, True)
    assert command("run", "absent.su").returncode == 1
    (tmp_path / "bad.su").write_text('int x = "\x1b[2J";')
    result = command("check", "bad.su", "p.su", "absent.su")
    assert (result.returncode, result.stderr.count("error[")) == (1, 2)
    assert "\x1b" not in result.stderr


def test_a_model_that_cannot_be_had_is_one_line(command):
    result = command("run", COMPOSE, "--substrate", "example/not-downloaded", HF_HUB_OFFLINE="1")
    assert result.returncode == 1
    assert result.stderr == (
        "error[no-model]: cannot load the model example/not-downloaded: "
        "it is not downloaded, and the hub cannot be reached\n"
    )


def test_no_main_is_a_notice(command, tmp_path):
    (tmp_path / "top.su").write_text("print(1);")
    result = command("run", "top.su")
    assert (result.returncode, result.stdout, "no main" in result.stderr) == (0, "1\n", True)


def test_failing_rows_keep_their_places(run):
    result = run("--each", "-", "--json", input="id,n\na,1\nb,0\nc,x\nd\ne,3\n")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [line["row"] if isinstance(line, dict) else line for line in lines] == [6, 2, 3, 4, 2]
    assert "p.su:4:" in lines[1]["error"]
    assert [line for line in result.stderr.splitlines() if line[:3] == "at "] == [
        "at 1",
        "at 0",
        "at 3",
    ]
    assert result.returncode == 1


def test_rows_stream_across_batches_in_order(run):
    rows = "".join(json.dumps({"n": n}) + "\n" for n in range(1, 5001))
    lines = run("--each", "-", input=rows).stdout.splitlines()
    assert lines == [line for n in range(1, 5001) for line in (f"at {n}", str(6 / n))]


def test_csv_keeps_the_columns_and_defuses_formulas(run):
    result = run("--each", "-", "--csv", "--call", "echo", input='Text;n\n=1+1;-2\n"a\nb";@x\n')
    assert list(csv.reader(io.StringIO(result.stdout))) == [
        ["Text", "n", "result"],
        ["'=1+1", "-2", "'=1+1"],
        ["a\nb", "'@x", "a\nb"],
    ]


def test_a_missing_column_is_named(run):
    result = run("--each", "-", input="a,b\n1,2\n")
    assert (result.returncode, 'there is no column "n"' in result.stderr) == (1, True)


def test_the_version(command):
    assert command("--version").stdout == f"sutra {version('sutra')}\n"
