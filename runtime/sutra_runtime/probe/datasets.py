"""Reading the texts that a probe learns from: a user's own examples, and questions."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sutra_runtime import files
from sutra_runtime.core.text import bad_line
from sutra_runtime.faults import Fault, SetupFault
from sutra_runtime.files.text import text_lines
from sutra_runtime.probe import images
from sutra_runtime.probe.concepts import Example, Term, concept

_WORD = re.compile(r"\w+(?:['\u2019]\w+)?")
_PASSAGE = re.compile(r"\S.{0,499}(?:$|[.!?](?= ))|\S.{0,499}(?= )|\S{1,250}")
_MOST_CHARACTERS = 5_000_000


def _listed(cell: Any, path: Path, line: int) -> list[str]:
    """A list, or in a table, a JSON list or items that `|`, `;` or commas separate."""
    if isinstance(cell, str):
        is_json = cell.lstrip().startswith("[")
        cell = files.json_value(path, line, cell) if is_json else re.split(r"[|;,]", cell)
    items = cell if isinstance(cell, list) else [cell]
    return [text for item in items if (text := files.cell_text(item, path, line))]


def read_examples(path: Path) -> list[Example]:
    """Rows of `text` with `concepts` or `pairs`. If it has neither, its other columns are keys.

    A column `image` may name a file that goes with the text.
    """
    examples = []
    for row in files.read_table(path, ["text"]):
        if row.fault:
            raise row.fault
        cells = {concept(name): cell for name, cell in row.cells.items() if name.strip()}
        if not files.cell_text(cells.pop("text"), path, row.line):
            raise bad_line(path, row.line, 'the column "text" has no text')
        text = files.cell_text(row.wanted[0], path, row.line)
        if (name := str(cells.get("image")).strip()).lower().endswith(images.SUFFIXES):
            del cells["image"]
            try:
                text = images.Pictured.of(text, name, [path.parent, Path()])
            except Fault as fault:
                raise bad_line(path, row.line, fault.title) from None
        concepts = _listed(cells.get("concepts"), path, row.line)
        pairs = cells.get("pairs") or {} if cells.keys() & {"concepts", "pairs"} else cells
        if not isinstance(pairs, dict) or not all(map(str.strip, pairs)):
            raise bad_line(path, row.line, '`pairs` is an object, such as {"city": "Oslo"}')
        values = {concept(k): concept(files.cell_text(v, path, row.line)) for k, v in pairs.items()}
        terms = [Term("", "", name) for name in dict.fromkeys(map(concept, concepts))]
        terms += [Term(key, key, value) for key, value in values.items() if value]
        examples.append(Example(text, tuple(terms)))
    if not any(example.terms for example in examples):
        help = "beside `text`, give `concepts` (a list), `pairs` (an object) or other columns"
        raise SetupFault("empty", f"{path} has no concepts", help)
    return examples


def read_passages(path: Path) -> list[str]:
    """Plain text, in runs of a few sentences. A blank line always ends one."""
    text = "\n".join([line for _, line in text_lines(path)])
    if len(text) > _MOST_CHARACTERS:
        title = f"{path} has {len(text):,} characters, and a probe takes {_MOST_CHARACTERS:,}"
        raise Fault("too-large", title, "give it a part of the file")
    passages = []
    for paragraph in re.split(r"\n\s*\n", text):
        passages += _PASSAGE.findall(" ".join(paragraph.split()))
    if not passages:
        raise SetupFault("empty", f"{path} has nothing in it")
    return passages


class Question(NamedTuple):
    context: str
    question: str
    answers: list[str]

    @property
    def asked(self) -> str:
        return f"Q: {self.question}\nA (\u2264 3 words):"

    @property
    def prompt(self) -> str:
        return f"{self.context}\n{self.asked}"


def read_questions(path: Path) -> list[Question]:
    questions = []
    for row in files.read_table(path, ["context", "question", "answers"]):
        if row.fault:
            raise row.fault
        *texts, given = row.wanted
        given = given.get("text") if isinstance(given, dict) else given
        items = given if isinstance(given, list) else [given]
        spans = [item.get("text") if isinstance(item, dict) else item for item in items]
        context, question, *answers = (files.cell_text(c, path, row.line) for c in texts + spans)
        if not question or not any(answers):
            raise bad_line(path, row.line, "a row needs a question and an answer")
        questions.append(Question(context, question, list(filter(None, answers))))
    if not questions:
        raise SetupFault("empty", f"{path} has no questions")
    return questions


def _content(text: str) -> Iterator[tuple[str, int]]:
    """The words that are not function words, each with where it ends."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    for found in _WORD.finditer(text):
        word = re.sub(r"['\u2019]s$", "", found[0].lower())
        if word not in ENGLISH_STOP_WORDS and word not in ("did", "does"):
            yield word, found.end()


def about(text: str, *sources: str) -> Example:
    """`text`, as holding the content words of the sources."""
    words = dict.fromkeys(word for source in sources for word, _ in _content(source))
    return Example(text, tuple(Term("", "", word) for word in words))


def growing(question: Question) -> Iterator[Example]:
    """The question up to each content word, then whole, and then with its answer."""
    for _, end in _content(question.question):
        yield about(f"Q: {question.question[:end]}", question.question[:end])
    yield about(question.asked, question.question)
    yield about(f"{question.asked} {question.answers[0]}", question.question, question.answers[0])
