"""`find` and `rank` on tables with numbers, dates, blanks and slips."""

import csv
import random

import numpy as np
import pytest

import sutra
from sutra_runtime.core.quantities import Quantities
from sutra_runtime.faults import Fault, SutraWarning


@pytest.fixture
def over(tmp_path):
    """Compile functions over a table `T` of these rows."""

    def compile(rows, source, **options):
        with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return sutra.compile(f'table T of Row from "{tmp_path}/t.csv";\n{source}', **options)

    return compile


def labels(matches):
    return [match.label for match in matches]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,299.00", "$5", "(3.50)"], [1299, 5, -3.5]),
        (["1 299,00", "7,5", "1.000.000"], [1299, 7.5, 1e6]),
        (["1,299", "2.5"], [1299, 2.5]),
        (["1,299", "2,5"], [1.299, 2.5]),
        (["12,34,567", "1e3", "−4"], [1234567, 1000, -4]),
        (["1'250.50 CHF", "3 CHF"], [1250.5, 3]),
        (["15%", "7.5 %"], [15, 7.5]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, values):
    assert Quantities("c", cells).values.tolist() == values


@pytest.mark.parametrize(
    "cells",
    [
        ["2003-07-01", "2003-07-14"],
        ["01/07/2003", "14/07/2003"],
        ["7/1/2003", "7/14/2003"],
        ["1 July 2003", "Jul 14, 2003"],
        ["2003-07-01T00:00:00", "2003-07-14 00:00"],
    ],
)
def test_dates_are_read_as_people_write_them(cells):
    read = Quantities("c", cells)
    assert (read.values - read.value_of("2003-07-01")).tolist() == [0, 13]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1,299", "4,500"], "decimal point or a decimal comma"),
        (["01/07/2003", "02/07/2003"], "day first or the month first"),
        (["5 kg", "300 g"], "several units"),
        (["$5", "€5"], "several units"),
        (["red", "green", "3"], "not numbers or dates"),
    ],
)
def test_a_column_with_two_readings_says_so(cells, cause):
    with pytest.raises(Fault, match=cause):
        Quantities("c", cells)


SHOP = [
    ["id", "name", "about", "price", "day"],
    ["a", "USB cable XK-200", "", "$9.00", "2003-07-01"],
    ["b", "USB cable XK-300", "a long lead for charging phones", "$30.00", "2003-07-20 18:30"],
    ["c", "Woollen socks", "warm socks for winter", "", "2004-01-01"],
    ["d", "Garden hose", "waters the lawn", "$1,299.00", ""],
]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ('k: 1, name: like("xk300")', "b"),
        ('k: 1, name: like("stockings made of wool")', "c"),
        ('k: 1, name: like("cable xk-200"), about: like("a lead for charging")', "a"),
        ('k: 1, name: like("cable xk-200"), about: like(""), id: ""', "a"),
        ('k: 1, name: like("hose"), about: like("socks", weight: 5)', "c"),
        ('k: 1, name: like("hose", weight: 5), about: like("socks")', "d"),
        ('k: 2, name: like("usb cable"), price: near(25, 5)', "ba"),
        ('k: 1, day: near("2003-12-20", 10)', "c"),
        ("price: between(9, 30)", "ab"),
        ('price: between("$1,000", "")', "d"),
        ('day: between("2003-07-02", "2003-07-20")', "b"),
        ('price: between(0, 99), day: between("2003-07-10", "2009-01-01")', "b"),
        ("price: between(31, 32)", ""),
        ('name: like(" ")', ""),
    ],
)
def test_rank(over, query, best):
    program = over(SHOP, f"function list<match> main() {{ return T.rank({query}); }}")
    assert labels(program.run()) == list(best)


def test_find_falls_back_where_it_has_no_row(over):
    program = over(
        SHOP,
        """function string exact(string name) { return T.find(name: name) ?? "none"; }
        function string typed() { return T.find(name: "socks") ?? "none"; }
        function string alike(string name) { return T.find(name: like(name)) ?? "none"; }""",
    )
    assert program.map("exact", ["Garden hose", "socks", ""]) == ["d", "none", "none"]
    assert program.call("typed") == "none"
    asked = ["gardn hose", "usb cable", "income tax", ""]
    assert program.map("alike", asked) == ["d", "none", "none", "none"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ('name: 5 * embed("hose")', "length is no weight"),
        ('name: spelling("hose")', "this is a spelling"),
        ("price: 30", "cells are texts"),
        ("name: near(3, 1)", "not numbers or dates"),
        ("day: between(1, 2)", "holds dates"),
        ("price: near(3, 0)", "`scale` must be above 0"),
        ('name: like("a", weight: -1)', "`weight` must be above 0"),
    ],
)
def test_a_query_that_would_be_ignored_is_an_error(over, query, cause):
    with pytest.raises(sutra.SutraError, match=cause):
        over(SHOP, f"print(T.rank({query}));").run()


def test_a_stray_cell_among_numbers_is_blank_and_named(over):
    rows = [["id", "year"], ["a", "1999"], ["b", "2001"], ["c", "n/a"]]
    with pytest.warns(SutraWarning, match='"n/a"'):
        program = over(
            rows, "function list<match> main() { return T.rank(year: between(0, 9e9)); }"
        )
        assert labels(program.run()) == ["a", "b"]


def test_a_batch_keeps_to_its_ranges_and_agrees_with_single_calls(over, vocabulary):
    rng = random.Random(0)
    years = [rng.choice(["", *range(1990, 2020)]) for _ in range(600)]
    names = [" ".join(rng.sample(vocabulary[:200], 2)) * (rng.random() < 0.9) for _ in years]
    program = over(
        [["id", "name", "year"], *zip(range(600), names, years, strict=True)],
        """function list<match> main(string name, int low, int high) {
            return T.rank(k: 7, name: like(name), year: between(low, high));
        }""",
    )
    lows = [rng.randrange(1985, 2025) for _ in range(150)]
    asked = [(rng.choice(vocabulary[:200]), low, low + rng.randrange(4)) for low in lows]
    for query, found in zip(asked, program.map("main", *zip(*asked, strict=True)), strict=True):
        inside = [str(i) for i, year in enumerate(years) if year and query[1] <= year <= query[2]]
        assert set(labels(found)) <= set(inside) and len(found) == min(7, len(inside))
        alone = program.call("main", *query)
        assert labels(alone) == labels(found)
        assert np.allclose([m.score for m in alone], [m.score for m in found], atol=1e-6)
