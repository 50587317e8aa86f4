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
    assert files.read_triples(saved(text))[:3] == TRIPLES


@pytest.mark.parametrize(
    "text",
    [
        "subject\tof\tobject\nb\tr\tsubject\n",
        "head\ttype\ttail\nhand\ttype\ttail\n",
        '"Heroes"\tis\tsong\nHeroes\tis\tshow\n',
        "Hans\theight\t180\nHans\tweight\t80\n",
        "#python\ttags\tsnake\n",
        "a\tr\tb\nsubject\trelation\tobject\n",
        '"Weird Al" Yankovic\tborn\t1959\n12" single\tis\t"big\n',
    ],
)
def test_no_row_of_data_is_dropped_or_changed(saved, text):
    rows = [tuple(line.split("\t")) for line in text.splitlines()]
    assert list(zip(*files.read_triples(saved(text))[:3], strict=True)) == rows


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


EDGES = [("Ann", "edge", "Bob"), ("Bob", "edge", "Cy")]
KNOWS = [("Ann", "knows", "Bob"), ("Bob", "likes", "Cy")]


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("Ann,Bob\nBob,Cy\n", EDGES),
        ("Ann Bob\nBob Cy\n", EDGES),
        ("from;to\nAnn;Bob\nBob;Cy\n", EDGES),
        ("Source,Target,Weight\nAnn,Bob,5\nBob,Cy,2.5\n", EDGES),
        ('"","from","to","weight"\n"1","Ann","Bob",5\n"2","Bob","Cy",2\n', EDGES),
        (
            "Source,Target,Type,Id,Label,Weight\nAnn,Bob,Directed,0,,1\nBob,Cy,Directed,1,,1\n",
            EDGES,
        ),
        ("Source,Target,Type\nAnn,Bob,Undirected\n", [EDGES[0], ("Bob", "edge", "Ann")]),
        ("# Directed graph\n# FromNodeId\tToNodeId\nAnn\tBob\nBob\tCy\n", EDGES),
        ("left,right\n1,2\n2,3\n", [("1", "edge", "2"), ("2", "edge", "3")]),
        (":START_ID(Person),:END_ID(Person),:TYPE\nAnn,Bob,knows\nBob,Cy,likes\n", KNOWS),
        ("source\tinteraction\ttarget\nAnn\tknows\tBob\nBob\tlikes\tCy\n", KNOWS),
        ("person,relation,friend\nAnn,knows,Bob\nBob,likes,Cy\n", KNOWS),
        (",0,1,2\n0,Ann,knows,Bob\n1,Bob,likes,Cy\n", KNOWS),
        ('"V1"\t"V2"\t"V3"\n"Ann"\t"knows"\t"Bob"\n"Bob"\t"likes"\t"Cy"\n', KNOWS),
        ("My friends\n\nAnn,knows,Bob\nBob,likes,Cy\n", KNOWS),
        (
            "Li, An;mass;80,5\nWu, Bo;mass;61,2\n",
            [("Li, An", "mass", "80,5"), ("Wu, Bo", "mass", "61,2")],
        ),
        ("sep=|\na,b|r,s|c\n", [("a,b", "r,s", "c")]),
        ('{"s": "Ann", "p": "edge", "o": ["Bob"]}\n{"s": "Bob", "p": "edge", "o": "Cy"}\n', EDGES),
    ],
)
def test_the_edge_lists_of_other_tools(saved, text, edges):
    assert list(zip(*files.read_triples(saved(text))[:3], strict=True)) == edges


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject\tof\tobject\nb\tr\tc\n", "may be a header, or an edge"),
        ("head\ttype\ttail\nhand\ttype\tlimb\n", "may be a header, or an edge"),
        ("parent,kid\nAnn,Bob\nBob,Cy\n", "may be a header, or an edge"),
        ("Ann,Bob,5\nBob,Cy,2\n", "second column may hold"),
        ("Ann Bob {}\nBob Cy {}\n", "second column may hold"),
        ("a,b,r\nb,c,r\nc,d,r\n", "second column may hold"),
        ("from,to,airline\nOSL,HEL,Finnair\n", "cannot tell the subject"),
        ("a,b|r,s|c\nd,e|r,s|f\n", "separated by commas or by bars"),
        ('"a""b"\tr\t"Heroes"\nc\tr\td\n', "the quotes here may"),
        ('<?xml version="1.0"?>\n<graphml>\n', "is XML"),
        ("Zürich,in,CH\n".encode() + b"Caf\xe9,in,FR\n", "line 2: .* UTF-8"),
        ("Москва,in,RU\n".encode("cp1251"), "line 1: .* UTF-8"),
    ],
)
def test_a_graph_with_two_readings_is_refused(saved, text, message):
    with pytest.raises(Fault, match=message):
        files.read_triples(saved(text))


def test_a_graph_may_name_its_columns(saved):
    path = saved("from,to,airline\nOSL,HEL,Finnair\n")
    names = {"subject": "from", "relation": "airline", "object": "to"}
    assert files.read_triples(path, names) == (["OSL"], ["Finnair"], ["HEL"], None)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("w.txt", "cat\t3\ndog\t5\n"),
        ("w.txt", "text,category\nhi,greeting\nbye,farewell\n"),
        ("w.csv", ",0\n0,cat\n1,dog\n"),
        ("w.csv", "word\ncat\ndog\n"),
        ("w.txt", '{"a": 1, "b": 2}\n'),
        ("w.txt", "| a | b |\n|---|---|\n| 1 | 2 |\n"),
        ("w.yaml", "- cat\n- dog\n"),
        ("w.json", '{"cat": ["a"], "dog": ["b"]}'),
        ("w.txt", "cat 0.1 0.2 0.3\n"),
    ],
)
def test_other_files_are_not_taken_for_word_lists(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(Fault, match=name):
        files.read_words(tmp_path / name)


def test_lists_that_only_look_like_tables(saved):
    for words in (
        ["Smith, John", "Doe, Jane"],
        ["1,5", "2,5"],
        ["a|b", "c", "d"],
        ["[UNK]", "[CLS]"],
    ):
        assert files.read_words(saved("\n".join(words))) == words
    assert files.read_words(saved('["cat",\n "dog"]')) == ["cat", "dog"]


@pytest.mark.parametrize("head", ["", "2 3\n"])
def test_word_vectors_as_text(saved, head):
    read = files.read_vectors(files.open_file(saved(f"{head}cat 0.5 -1 2e-1 \n, 1.0 0 3\n")))
    assert (read.labels, read.vectors[1].tolist()) == (["cat", ","], [1, 0, 3])


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Unnamed: 0,name\n4,Peru\n", {"name": ["Peru"]}),
        (",name\nPE,Peru\n", {"column": ["PE"], "name": ["Peru"]}),
        ("Name\n\nname,n\nPeru,1\nChad,2\n", {"name": ["Peru", "Chad"], "n": ["1", "2"]}),
        ("Made,2024\n\na,b,c\n1,2,3\n4,5,6\n", {"a": ["1", "4"], "b": ["2", "5"], "c": ["3", "6"]}),
        ("price\n1,5\n2,5\n", {"price": ["1,5", "2,5"]}),
        ("name\nLi, An\nWu, Bo\n", {"name": ["Li, An", "Wu, Bo"]}),
        ("name;price, EUR\na;1,5\n", {"name": ["a"], "price_eur": ["1,5"]}),
        ('a\tb\n"two\nlines"\tx\n', {"a": ["two\nlines"], "b": ["x"]}),
        ('{"v": 1.10, "l": ["a", "b"], "n": NaN}\n', {"v": ["1.10"], "l": ["a|b"], "n": [""]}),
    ],
)
def test_whole_tables(saved, text, columns):
    assert files.read_grid(saved(text)).columns() == columns


@pytest.mark.parametrize("text", ["name,price\na,1,5\nb,2,5\n", '{"a": 1, "a": 2}\n'])
def test_a_table_that_would_lose_a_cell_is_refused(saved, text):
    with pytest.raises(Fault, match="line"):
        files.read_grid(saved(text))
