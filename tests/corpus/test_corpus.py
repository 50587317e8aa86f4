"""Each program sits beside its output. Run with --update, then read the diff."""

from pathlib import Path

import pytest

import sutra

CORPUS = Path(__file__).parent


@pytest.mark.parametrize(
    "path", sorted(CORPUS.glob("*/*.su")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_program(path, expect, capsys, monkeypatch):
    monkeypatch.chdir(path.parent)
    outcome = "reject"
    try:
        program = sutra.load(path.name)
        outcome = "fail"
        if (result := program.run()) is not None:
            print(result)
        outcome = "run"
    except sutra.SutraError as error:
        assert all(d.span or d.code == "no-model" for d in error.diagnostics)
        print(error)
    text = capsys.readouterr().out.replace(str(CORPUS.resolve()), "corpus")
    # Checked first, so that --update cannot bless a program that changed sides.
    assert outcome == path.parent.name, text
    expect(path.with_suffix(".out"), text)
