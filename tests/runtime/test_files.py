import pytest

from sutra_runtime import files
from sutra_runtime.faults import Fault

TRIPLES = (["Amélie", "007"], ["by", "is"], ["Jeunet, J.-P.", "NA"])


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "data"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        "Amélie\tby\tJeunet, J.-P.\n007\tis\tNA",
        "subject\trelation\tobject\nAmélie\tby\tJeunet, J.-P.\n007\tis\tNA\n",
        '\ufeff Head , RELATION,Tail\r\nAmélie,by,"Jeunet, J.-P."\r\n,,\r\n\r\n007, is, NA\r\n',
        "My films;;\n\nsource;predicate;target\nAme\u0301lie;by;Jeunet, J.-P.;\n007;is;NA\n",
        "tail|head|relation\nJeunet, J.-P.|Amélie|by\nNA|007|is\n",
        'id,s,p,o\n1,Amélie,by,"Jeunet, J.-P."\n2,007,is,NA\n',
        '{"h": "Amélie", "r": "by", "t": "Jeunet, J.-P."}\n{"t": "NA", "h": "007", "r": "is"}\n',
    ],
)
def test_triples_in_any_form(saved, text):
    assert files.read_triples(saved(text)) == TRIPLES


@pytest.mark.parametrize(
    "text",
    [
        "subject\tof\tobject\nb\tr\tc\n",
        "head\ttype\ttail\nhand\ttype\tlimb\n",
        "a\tr\tb\nsubject\trelation\tobject\n",
        '"Weird Al" Yankovic\tborn\t1959\n12" single\tis\t"big\n',
    ],
)
def test_no_row_of_data_is_dropped_or_changed(saved, text):
    rows = [tuple(line.split("\t")) for line in text.splitlines()]
    assert list(zip(*files.read_triples(saved(text)), strict=True)) == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,r,b\n\nc,r\n", "line 3: expected 3 cells, but there are 2"),
        ("a,r,b\nc,r,d,e\n", "line 2: expected 3 cells, but there are 4"),
        ("a,r,b\nc,,d\n", "line 2: a subject, relation or object is empty"),
        ('a,r,b\n"c,r,d\ne,r,f\n', "line 2: a quoted cell does not end"),
    ],
)
def test_bad_triples_name_their_line(saved, content, message):
    with pytest.raises(Fault, match=message):
        files.read_triples(saved(content))


def test_word_lists_are_never_split(saved):
    assert files.read_words(saved('word\r\n\r\na, b\t"c"\r\n # 1 ')) == ["word", 'a, b\t"c"', "# 1"]


@pytest.mark.parametrize(
    "text",
    [
        'text,intent,extra\n"a, b",x,1\n"two\nlines",y,2\n',
        'extra, text, intent\n1, "a, b", x\n2, "two\nlines", y\n',
        'Report\n\n Extra ;INTENT;Text\n1;x;a, b\n;;\n2;y;"two\nlines"',
        '{"Text": "a, b", "intent": "x"}\n\n{"intent": "y", "text": "two\\nlines"}\n',
    ],
)
def test_columns_by_name(saved, text):
    rows = list(files.read_columns(saved(text), ["text", "intent"]))
    assert rows == [["a, b", "x"], ["two\nlines", "y"]]


def test_one_column_keeps_its_commas(saved):
    rows = files.read_columns(saved('title\nI, Robot\n"Me, Myself"\n'), ["title"])
    assert list(rows) == [["I, Robot"], ["Me, Myself"]]


def test_lines_are_numbered_across_blocks(saved):
    with pytest.raises(Fault, match="line 30001: expected 3 cells"):
        files.read_triples(saved("a,r,b\n" * 30_000 + "c\n"))
