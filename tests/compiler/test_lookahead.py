"""A loop embeds in batches, and gives what it would have given one text at a time."""

import pytest

import sutra
from sutra_runtime.substrate.space import RandomSpace

LOOPS = {
    "plain": 'loop (1000 as i) { all.append(embed($"{i}")); }',
    "through a call": "loop (1000 as i) { all += [of(i)]; }",
    "under an if": 'loop (999 as i) { var t = $"{i}"; if (i % 2 == 0) { all += [embed(t)]; } }',
    "nested": 'loop (500 as i) { foreach (var w in split($"{i} x{i}")) { all.append(embed(w)); } }',
    "with a guard": 'loop (999 as i) { bool b = i > 0 && similarity(embed($"{9 / i}"), "a") > 2; }',
}


@pytest.fixture
def batches(monkeypatch):
    sizes, embed = [], RandomSpace._embed
    monkeypatch.setattr(
        RandomSpace, "_embed", lambda self, texts: (sizes.append(len(texts)), embed(self, texts))[1]
    )
    return sizes


def run(loop):
    source = f"""
        list<vector> all;
        function vector of(int n) {{ return embed($"{{n}}"); }}
        function list<vector> main() {{ {loop} return all; }}
    """
    return sutra.compile(source, substrate="random:16").run()


@pytest.mark.parametrize("loop", LOOPS.values(), ids=list(LOOPS))
def test_a_loop_embeds_in_batches(loop, batches):
    run(loop)
    assert len(batches) <= 10


def test_looking_ahead_shows_nothing(capsys):
    carried = run(
        """string text = "a";
        loop (300 as i) {
            text += "b";
            print(i);
            if (i == 2) { return all; }
            all.append(embed(text + $"{1 / (5 - i)}"));
        }"""
    )
    assert capsys.readouterr().out == "0\n1\n2\n"
    assert (carried[1] == run('all.append(embed("abb0.25"));')[0]).all()
