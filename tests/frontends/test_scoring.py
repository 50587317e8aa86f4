"""`sutra eval`."""

import json

import pytest

from sutra.report.scoring import agrees

ROUTER = """
codebook Animals = ["cat", "dog", "horse"];
function match main(string text) { return snap(embed(text), Animals, at_least: 0.99); }
function int broken(string text) { return int_div(1, length(text) - 3); }
"""


@pytest.fixture
def score(command, tmp_path):
    (tmp_path / "p.su").write_text(ROUTER)
    (tmp_path / "r.csv").write_text("Text;Kind\ncat;cat\nkitten;cat\ndog;horse\ntax law;oos\n")
    return lambda *flags: command("eval", "p.su", "--each", "r.csv", "--json", "--expect", *flags)


def test_shares_thresholds_and_worst_cases(score):
    report = json.loads(score("kind", "--none", "oos").stdout)
    assert [report[name] for name in ("right", "wrong", "not_found")] == [0.5, 0.25, 0.25]
    right = {row["at_least"]: row["right"]["value"] for row in report["thresholds"]}
    assert (right[0.5], right[0.95]) == (0.75, 0.5)
    assert [(case["line"], case["got"]) for case in report["worst"]] == [
        (4, "dog"),
        (3, "not found"),
    ]


def test_a_failure_is_neither_wrong_nor_not_found(score):
    result = score("kind", "--call", "broken")
    assert (result.returncode, json.loads(result.stdout)["failed"]) == (1, 0.5)


def test_an_unknown_column_is_named(score):
    assert 'no column "label"' in score("label").stderr


@pytest.mark.parametrize(
    ("value", "cell", "same"),
    [
        ("007", "7", False),
        ("7", 7, True),
        (7, "7.0", True),
        (0.1 + 0.2, "0.3", True),
        (True, "Yes", True),
        (["a", "b"], "a | b", True),
        (["a", "b"], '["b", "a"]', False),
        ([1, 2], "1|2", True),
    ],
)
def test_agreement(value, cell, same):
    assert agrees(value, cell) == same
