"""Linking two tables, with no labels."""

import csv
import random

import pytest

import sutra

SOURCE = """
table T of Row from "right.csv";
rows R from "left.csv";
function list<match> main() { return T.link(R); }
function list<match> many() { return T.link(R, many: true); }
"""


@pytest.fixture
def linking(tmp_path):
    def load(left, right, **options):
        for name, rows in (("left", left), ("right", right)):
            with (tmp_path / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows(rows)
        (tmp_path / "link.su").write_text(SOURCE)
        return sutra.load(tmp_path / "link.su", **options)

    return load


@pytest.fixture(scope="module")
def people(vocabulary):
    """Rows, and the same as another office would type them."""
    rng = random.Random(1)
    clean, typed = [], []
    for number in range(400):
        name = f"{rng.choice(vocabulary[:40])} {rng.choice(vocabulary[40:400])}"
        street, paid = (
            f"{rng.randrange(99)} {rng.choice(vocabulary[400:440])} road",
            number * 37 % 5000,
        )
        clean.append([f"p{number}", name, street, f"${paid:,}.50"])
        slip = rng.randrange(len(name))
        blank = rng.randrange(6)
        cells = [
            (name[:slip] + name[slip + 1 :]).upper(),
            street.replace("road", "Rd."),
            f"{paid},5",
        ]
        typed.append([cell * (place != blank or not place) for place, cell in enumerate(cells)])
    return clean, typed


HEADS = ["id", "name", "street", "paid"], ["Name", "Street", "Paid"]


@pytest.mark.parametrize("substrate", ["minilm", "random:64"])
def test_rows_find_their_partners_and_others_find_none(linking, people, substrate):
    clean, typed = people
    found = linking([HEADS[1], *typed[:300]], [HEADS[0], *clean[150:]], substrate=substrate).run()
    assert sum(m.found and m.label == f"p{i}" for i, m in enumerate(found)) >= 145
    assert sum(m.found and m.label != f"p{i}" for i, m in enumerate(found)) <= 3


def test_tables_with_nothing_in_common_give_no_match(linking, people):
    clean, typed = people
    found = linking([HEADS[1], *typed[:200]], [HEADS[0], *clean[200:]]).run()
    assert sum(match.found for match in found) <= 4  # some are alike by chance


def test_a_row_is_used_once_unless_many_may(linking, people):
    clean, typed = people
    program = linking([HEADS[1], *typed[:100], clean[0][1:], clean[0][1:]], [HEADS[0], *clean])
    assert sum(match.found and match.label == "p0" for match in program.run()) <= 1
    assert [program.call("many")[i].label for i in (0, 100, 101)] == ["p0"] * 3


def test_tiny_and_blank_tables(linking):
    right = [["name", "town"], ["Ada Lovelace", "London"]]
    assert linking([["name"], ["ada lovelace"]], right).run()[0].label == "Ada Lovelace"
    assert not linking([["name"], ["Garden hose"]], right).run()[0].found
    assert not linking([["name", "n"], ["", "1"]], right).run()[0].found


def test_tables_that_share_no_column_are_refused(linking):
    with pytest.raises(sutra.SutraError, match="share no column"):
        linking([["title"], ["a"]], [["name", "town"], ["a", "b"]])


def test_the_trace_tells_why(linking, people, command):
    clean, typed = people
    linking([HEADS[1], *typed[:50]], [HEADS[0], *clean[1:50]])
    lines = command("run", "link.su", "--trace").stderr
    assert "weights of paid: equality" in lines and "row 1: not found; the likeliest" in lines
    assert 'row 2: "p1", confidence' in lines and "%, street " in lines
