"""Values keep their meaning whatever their size, their script or what happens around them."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sutra
from sutra.values.persistent import SHORT


def run(source, *args, **options):
    return sutra.compile(source, **{"substrate": "random:256", **options}).run(*args)


def code_of(source, *args, **options):
    with pytest.raises(sutra.SutraError) as caught:
        run(source, *args, **options)
    return caught.value.diagnostics[0].code


@pytest.mark.parametrize("change", ['C.remove("a");', 'C.add("a", embed("other"));'])
@pytest.mark.parametrize(
    "match", ['snap(embed("first"), C)', 'nearest(embed("first"), C, 1)[0]', "all[0]"]
)
@pytest.mark.parametrize("is_stored", [False, True])
def test_a_match_keeps_its_vector(change, match, is_stored, tmp_path):
    declared = f'codebook C at "{tmp_path}/c.db";' if is_stored else "codebook C;"
    source = f"""{declared}
    function number main() {{
        C.add("a", embed("first")); C.add("b", embed("second"));
        list<match> all; foreach (var e in C) {{ all.append(e); }}
        var m = {match};
        {change} C.add("c", embed("third"));
        return similarity(m.vector, embed("first"));
    }}"""
    assert run(source) > 0.99


@pytest.mark.parametrize(
    "body",
    [
        'map<vector, int> m; m["US"] = 1; m["us"] = 2;',
        'map<vector, int> m = {"Café": 1, "cafe": 2};',
        'dict<vector, vector> d; d["US"] = "country"; d["us"] = "pronoun";',
        'Axon a; a.add("US", embed("country")); a.add("us", embed("pronoun"));',
    ],
)
def test_keys_that_the_model_cannot_tell_apart_are_refused(body):
    assert code_of(body, substrate="minilm") == "twins"


def test_writing_the_same_key_again_replaces_its_value():
    source = 'function int main() { map<vector, int> m; m["a"] = 1; m["a"] = 2; return m["a"]; }'
    assert run(source) == 2


@pytest.mark.parametrize("backend", ["numpy", "torch"])
@pytest.mark.parametrize("scale", [1e-36, 1e-24, 1e-12, 1e12, 1e24, 1e36])
def test_a_direction_does_not_depend_on_the_length(backend, scale):
    source = """codebook W = ["cat", "dog", "owl"];
    function tuple main(number by) {
        vector v = W["cat"] * by;
        return [similarity(v, W["cat"]), magnitude(v) / by, magnitude(normalize(v)),
                magnitude(project(W["cat"], v)), snap(v, W).label, nearest(v, W, 1)[0].label];
    }"""
    *numbers, snapped, nearest = run(source, scale, backend=backend)
    assert numbers == pytest.approx([1] * 4, abs=1e-3)
    assert snapped == nearest == "cat"


def test_a_key_that_only_the_run_knows_is_named_when_nothing_is_found():
    source = """codebook W = ["colour", "red", "big"];
    function vector pack() { return bind(W["colour"], W["red"]); }
    function string main(vector key, vector v) { return snap(unbind(key, v), W); }
    function vector text() { return "colour"; }"""
    program = sutra.compile(source, substrate="random:256")
    with pytest.raises(sutra.SutraError, match="the very vector that was bound"):
        program.run(program.call("text"), program.call("pack"))


@given(st.text("ab é", max_size=6), st.sampled_from(["$", "^", "a*", r"\b", r"\w+", r"\s*", "b?"]))
def test_replacing_matches_as_other_languages_do(text, pattern):
    source = 'function string main(string t, string p) { return replace_all(t, p, "!"); }'
    python = re.sub(pattern, "!", text)
    # Engines differ over an empty match that touches the match before it.
    assert run(source, text, pattern) in (python, python.replace("!!", "!"))


@pytest.mark.parametrize(
    ("text", "pattern", "found"),
    [
        ("Łódź, naïve", r"\w+", ["Łódź", "naïve"]),
        ("हिन्दी भाषा", r"\w+", ["हिन्दी", "भाषा"]),
        ("café caf", r"\bcaf\b", ["caf"]),
        ("1\u00a0299", r"\S+", ["1", "299"]),
        ("é\n", r"\w$", []),
        ("é.1", r"\Q.\E\d", [".1"]),
    ],
)
def test_patterns_know_every_script(text, pattern, found):
    source = "function list<string> main(string t, string p) { return find_all(t, p); }"
    assert run(source, text, pattern) == found


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("ISPARTA ve istanbul", ["Isparta", "İstanbul"]),
        ("रामायण में राम", ["राम"]),
        ("我住在北京市", ["北京"]),
        ("コーヒーとコーヒーカップ", ["コーヒー"]),
        ("ฉันรักกรุงเทพมาก", ["กรุงเทพ"]),
        ("STRASSE, Straßenbahn", ["Straße"]),
    ],
)
def test_mentions_in_any_script(text, names):
    known = ["Isparta", "İstanbul", "राम", "北京", "コーヒー", "กรุงเทพ", "Straße"]
    source = """graph G;
    function list<string> main(list<string> known, string text) {
        foreach (var name in known) { G.add(name, "is", "x"); }
        list<string> found; foreach (string n in G.mentions(text)) { found.append(n); }
        return found;
    }"""
    assert sorted(run(source, known, text)) == names


def test_random_vectors_take_any_text_that_is_not_empty():
    source = "function vector main(string t) { return embed(t); }"
    vectors = sutra.compile(source, substrate="random:256").map("main", [" ", "\t", "  "])
    assert np.allclose(vectors @ vectors.T, np.eye(3), atol=0.3)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(0, SHORT + 9))))
def test_long_lists_and_maps_are_values(changes):
    """Each change starts from any earlier copy, and no other copy may see it."""
    source = f"""
    function tuple main(list<int> source, list<int> target, list<int> key) {{
        list<int> xs; map<int, int> m;
        loop ({SHORT + 10} as i) {{ xs.append(0); if (i < {SHORT + 2}) {{ m[i] = 0; }} }}
        var lists = [xs, xs, xs, xs]; var maps = [m, m, m, m];
        loop (length(key) as i) {{
            xs = lists[source[i]]; xs[key[i]] = i + 1; lists[target[i]] = xs;
            m = maps[source[i]]; m[key[i]] = i + 1; maps[target[i]] = m;
        }}
        return [lists, maps];
    }}"""
    lists, maps = [[0] * (SHORT + 10)] * 4, [dict.fromkeys(range(SHORT + 2), 0)] * 4
    for number, (start, end, key) in enumerate(changes, 1):
        lists[end] = [*lists[start][:key], number, *lists[start][key + 1 :]]
        maps[end] = {**maps[start], key: number}
    got = run(source, *([change[i] for change in changes] for i in range(3)))
    assert got == [lists, maps]
    assert [list(m) for m in got[1]] == [list(m) for m in maps]
