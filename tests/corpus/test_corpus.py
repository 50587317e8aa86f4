"""Each program sits beside its output. Run with --update, then read the diff."""

from pathlib import Path

import pytest

import sutra

CORPUS = Path(__file__).parent


WAYS = {"usual": {}, "plain": {"optimise": False}, "torch": {"backend": "torch"}}


@pytest.mark.parametrize("options", WAYS.values(), ids=list(WAYS))
@pytest.mark.parametrize(
    "path", sorted(CORPUS.glob("*/*.su")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_program(path, options, expect, capsys, monkeypatch, pytestconfig):
    monkeypatch.chdir(path.parent)
    outcome = "reject"
    try:
        program = sutra.load(path.name, **options)
        outcome = "fail"
        if path.parent.name == "ir":
            print(sutra.load(path.name).explain())
        if (result := program.run()) is not None:
            print(result)
        outcome = "ir" if path.parent.name == "ir" else "run"
    except sutra.SutraError as error:
        assert all(d.span or d.code == "no-model" for d in error.diagnostics)
        print(error)
    text = capsys.readouterr().out.replace(str(CORPUS.resolve()), "corpus")
    # Checked first, so that --update cannot bless a program that changed sides.
    assert outcome == path.parent.name, text
    if not options:
        expect(path.with_suffix(".out"), text)
    elif pytestconfig.getoption("--update"):
        pytest.skip("another worker may be writing the expected output")
    else:
        assert text == path.with_suffix(".out").read_text("utf-8")
