"""The examples and every snippet in the docs run, and give the output that they show."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

import sutra
from sutra.prelude.reference import reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# A Sutra block, and the text block right after it, if any, which holds what it prints.
PROGRAM = re.compile(r"```su\n((?:(?!```).)*)```\n(?:\n```text\n((?:(?!```).)*)```)?", re.DOTALL)
SESSION = re.compile(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)


def in_pages(pattern):
    return [
        pytest.param(*found.groups(), id=f"{page.name}:{number}")
        for page in PAGES
        for number, found in enumerate(pattern.finditer(page.read_text("utf-8")))
    ]


def shown_by(command, line, cwd):
    name, *words = shlex.split(line)
    assert name == "sutra"
    return command(*words, cwd=cwd).stdout


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.su")), ids=lambda path: path.name)
def test_example(path, command):
    comments = "".join(
        re.findall(r"^// (?:> |(?=\$ ))(.*\n)", path.read_text("utf-8"), re.MULTILINE)
    )
    runs = SESSION.findall(comments)
    assert runs
    for line, output in runs:
        assert shown_by(command, line, path.parent) == output


@pytest.mark.parametrize(("source", "output"), in_pages(PROGRAM))
def test_sutra_snippet(source, output, capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    try:
        if (result := sutra.compile(source).run()) is not None:
            print(result)
    except sutra.SutraError as error:
        print(error)
    assert capsys.readouterr().out == (output or "")


@pytest.mark.parametrize(("line", "output"), in_pages(SESSION))
def test_shell_snippet(line, output, command):
    assert shown_by(command, line, ROOT) == output


@pytest.mark.parametrize(
    "page", [p for p in PAGES if ">>>" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_python_snippets(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = page.read_text("utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


def test_the_builtin_reference_is_current(expect):
    expect(ROOT / "docs/builtins.md", reference())
