"""The examples and every snippet in the docs run, and give the output that they show."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest
import reference

import sutra

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# A Sutra block, and the text block right after it, if any, which holds what it prints.
PROGRAM = re.compile(r"```su\n((?:(?!```).)*)```\n(?:\n```text\n((?:(?!```).)*)```)?", re.DOTALL)
SESSION = re.compile(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)


def in_pages(pattern):
    return [
        pytest.param(*found.groups(), id=f"{page.name}:{number}")
        for page in PAGES
        for number, found in enumerate(pattern.finditer(page.read_text("utf-8")))
    ]


def replay(command, text, cwd):
    """Run each `$` line in turn."""
    runs = SESSION.findall(text)
    assert runs
    for line, output in runs:
        name, *words = shlex.split(line)
        assert name == "sutra"
        result = command(*words, cwd=cwd)
        assert result.stdout == output, (line, result.stderr)
        assert output or result.returncode == 0, (line, result.stderr)


@pytest.fixture
def checkout(tmp_path):
    """A copy of the examples, since some write beside themselves."""
    written = shutil.ignore_patterns("*.probe", "*.db*")
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=written)
    return tmp_path


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.su")), ids=lambda path: path.name)
def test_example(path, command, checkout, request):
    if "mxbai-large" in path.read_text("utf-8"):
        request.getfixturevalue("on_torch")
    comments = re.findall(r"^// (?:> |(?=\$ ))(.*\n)", path.read_text("utf-8"), re.MULTILINE)
    replay(command, "".join(comments), checkout / "examples")


@pytest.mark.parametrize(("source", "output"), in_pages(PROGRAM))
def test_sutra_snippet(source, output, capsys, monkeypatch, checkout):
    monkeypatch.chdir(checkout)
    try:
        if (result := sutra.compile(source).run()) is not None:
            print(result)
    except sutra.SutraError as error:
        print(error)
    assert capsys.readouterr().out == (output or "")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if SESSION.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_shell_snippets(page, command, checkout):
    replay(command, page.read_text("utf-8"), checkout)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if ">>>" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_python_snippets(page, monkeypatch, checkout):
    monkeypatch.chdir(checkout)
    text = page.read_text("utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


def test_the_builtin_reference_is_current_and_whole(expect):
    shown = set()
    for page in PAGES:
        text = page.read_text("utf-8")
        expect(page, reference.filled(text))
        shown |= {topic for _, topic, _ in reference.MARKED.findall(text)}
    assert shown == reference.topics()
