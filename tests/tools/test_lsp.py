"""The language server, through a real client over standard input and output."""

import asyncio
import sys

import pytest
from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

from sutra.core.source import Source
from sutra.ide import assist
from sutra_runtime.files import text

# The emoji takes two UTF-16 units, and the accent is written apart from its letter.
START = 'string s = "😀 cafe\u0301"; '
TEXT = f"""substrate "no-one/no-such-model";\r
graph G from "g.tsv"; record Pet {{ G größe; }}\r
function int twice(int n) {{ return 2 * n; }}\r
{START}print(twice(  length(Pet("cat").größe.label)));\r
"""


def after(start, line=3):
    return lsp.Position(line, len(start.encode("utf-16-le")) // 2)


async def converse(folder):
    client, published = LanguageClient("test", "1"), asyncio.Queue()
    client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
        lambda params: published.put_nowait(params)
    )
    await client.start_io(sys.executable, "-m", "sutra", "lsp")
    await client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities()))
    client.initialized(lsp.InitializedParams())
    uri = (folder / "p.su").as_uri()
    document = lsp.TextDocumentIdentifier(uri)

    async def change(text):
        whole = lsp.TextDocumentContentChangeWholeDocument(text)
        version = lsp.VersionedTextDocumentIdentifier(version=2, uri=uri)
        client.text_document_did_change(lsp.DidChangeTextDocumentParams(version, [whole]))
        return (await published.get()).diagnostics

    async def hover(start):
        params = lsp.HoverParams(document, after(START + start))
        return (await client.text_document_hover_async(params)).contents.value

    async def definition(start):
        params = lsp.DefinitionParams(document, after(START + start))
        return (await client.text_document_definition_async(params)).range.start

    async def complete(start):
        await change(TEXT.replace('print(twice(  length(Pet("cat").größe.label)));', start))
        params = lsp.CompletionParams(document, after(START + start))
        return [item.label for item in await client.text_document_completion_async(params)]

    try:
        item = lsp.TextDocumentItem(uri, "sutra", 1, TEXT)
        client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        assert not (await published.get()).diagnostics
        assert "function int twice(int n)" in await hover("print(tw")
        assert "An error if not found" in await hover('print(twice(  length(Pet("cat").größe.la')
        assert await definition("print(tw") == after("function int ", 2)
        field = await definition('print(twice(  length(Pet("cat").gr')
        assert field == after('graph G from "g.tsv"; record Pet { G ', 1)

        options = lsp.FormattingOptions(4, True)
        params = lsp.DocumentFormattingParams(document, options)
        (edit,) = await client.text_document_formatting_async(params)
        assert (edit.range.end, "print(twice(length(" in edit.new_text) == (
            lsp.Position(4, 0),
            True,
        )

        (wrong,) = await change(TEXT.replace("print(twice", "print(twcie"))
        assert wrong.range == lsp.Range(after(START + "print("), after(START + "print(twcie"))
        assert 'did you mean "twice"' in wrong.message
        assert (await change("\0"))[0].code == "bad-file"

        assert {"snap", "twice", "s", "foreach"} <= set(await complete("print(sn"))
        assert (await complete('Pet("cat").'))[0] == "größe"
        assert await complete('hop(G["cat"], "') == ["eats", "~eats"]

        library = folder / "lib.su"
        library.write_text("\nfunction int half(int n = 2) { return int_div(n, 2); }")
        assert not await change(TEXT.replace("print(twice", 'import "lib.su"; print(lib.half'))
        params = lsp.DefinitionParams(document, after(START + 'import "lib.su"; print(lib.h'))
        there = await client.text_document_definition_async(params)
        assert (there.uri, there.range.start) == (library.as_uri(), after("function int ", 1))
        assert "int n = 2" in await hover('import "lib.su"; print(lib.h')
        assert await complete('import "lib.su"; print(lib.') == ["half"]
        library.write_text("print(nothing);")
        (wrong,) = await change(f'{TEXT}import "lib.su";')
        assert (wrong.range.start.line, "lib.su:1:7" in wrong.message) == (4, True)
        await client.shutdown_async(None)
        client.exit(None)
    finally:
        await asyncio.wait_for(client.stop(), 10)


def test_a_whole_conversation(tmp_path):
    (tmp_path / "g.tsv").write_text("cat\teats\tfish\n")
    asyncio.run(asyncio.wait_for(converse(tmp_path), 60))


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("function void f(match m) {\n    if (m.fo|\n}", "found"),
        ("function void f(int count) {\n    loop (3) {\n print(co|", "count"),
        ('codebook C = ["a"]; record R { C name; }\nvar r = R(|);', "name: "),
        ('print(snap("a", ["a"], at|));', "at_least: "),
        ("print(Math.|", "sqrt"),
        ("struct P { int size; }\nprint([p.| foreach (var p in [P(1)])]);", "size"),
        ("set<int> seen;\nseen.|", "remove"),
        ("graph G;\nG.|", "add"),
    ],
)
def test_completion_of_unfinished_text(text, wanted):
    choices = assist.choices(text.replace("|", ""), text.index("|"))
    assert wanted in [choice.text for choice in choices]


def test_a_file_is_read_again_only_when_it_changes(tmp_path, monkeypatch):
    (words := tmp_path / "words.txt").write_text("cat\ndog\n")
    opened, real = [], text.opened
    monkeypatch.setattr(text, "opened", lambda path: opened.append(path) or real(path))

    def codes(label):
        program = f'codebook W from "words.txt"; vector v = W["{label}"];'
        return [problem.code for problem in assist.problems(Source("p.su", program, tmp_path))]

    assert codes("cat") == []
    count = len(opened)
    assert count > 0
    assert codes("owl") == ["unknown-entry"]
    assert len(opened) == count
    words.write_text("cat\ndog\nowl\n")
    assert codes("owl") == []
