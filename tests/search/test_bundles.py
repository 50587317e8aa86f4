"""A plain snap of a role reads the whole bundle, and one of a text wants that very text."""

import numpy as np
import pytest

import sutra
from sutra_runtime.algebra.binding import SCHEMES
from sutra_runtime.algebra.roles import role
from sutra_runtime.core.arrays import unit
from sutra_runtime.decoding import bundles
from sutra_runtime.memory import snap
from sutra_runtime.search import compiled


class Bundles:
    """A program with so many roles over 1,000 words, and ways to fill them."""

    def __init__(self, vocabulary, folder, roles, **options):
        self.words = np.array([*vocabulary[:998], "US", "us"])
        (folder / "words.txt").write_text("\n".join(self.words))
        names = ", ".join(f"r{i}" for i in range(roles))
        self.program = sutra.compile(
            f"""codebook Words from "{folder}/words.txt";
            role {names};
            function vector entry(string word) {{ return Words[word]; }}
            function vector text(string word) {{ return embed(word); }}
            function match one(vector key, vector v) {{ return snap(unbind(key, v), Words); }}
            function match alone(vector v) {{ return snap(v, Words); }}
            function list<string> all(vector v) {{
                list<string> read;
                foreach (var key in [{names}]) {{ read.append(snap(unbind(key, v), Words) ?? ""); }}
                return read;
            }}""",
            **options,
        )
        self.binding = SCHEMES[options.get("binding", "sign-flip")]
        self.entries = self.program.map("entry", self.words)
        self.strangers = self.program.map("text", vocabulary[1000:1400])
        self.chance = np.random.default_rng(roles)

    def draw(self, count, fields):
        ids = self.chance.integers(1000, size=(count, fields))
        return self.entries[ids], self.words[ids]

    def pack(self, fillers):
        keys = (self.binding.key(role(f"r{i}", 384)) for i in range(fillers.shape[1]))
        return sum(self.binding.bind(key, fillers[:, i]) for i, key in enumerate(keys))

    def read(self, packed):
        return np.array(self.program.map("all", packed))


@pytest.fixture
def made(vocabulary, tmp_path):
    return lambda roles, **options: Bundles(vocabulary, tmp_path, roles, **options)


@pytest.mark.parametrize(("roles", "fields"), [(6, 6), (33, 32), (80, 7)])
def test_full_bundles_read_back_and_absent_roles_are_not_found(made, roles, fields):
    fillers, truth = (some := made(roles)).draw(100, fields)
    read = some.read(unit(some.pack(fillers)).astype(np.float16))
    assert (read[:, :fields] == truth).mean() >= 0.995
    assert (read[:, fields:] == "").all()


@pytest.mark.parametrize("options", [*({"binding": name} for name in SCHEMES), {"raw": True}])
def test_any_binding_and_any_weights(made, options):
    fillers, truth = (some := made(12, **options)).draw(30, 12)
    weights = some.chance.uniform(0.2, 3, (30, 12, 1)).astype("f4")
    for packed in (some.pack(fillers), some.pack(fillers * weights)):
        assert (some.read(packed) == truth).mean() >= 0.99


@pytest.mark.parametrize(("roles", "fields"), [(6, 30), (64, 64)])
def test_an_overfull_bundle_is_seldom_read_wrongly(made, roles, fields):
    fillers, truth = (some := made(roles)).draw(6000 // roles, fields)
    read = some.read(some.pack(fillers))
    assert ((read != "") & (read != truth[:, :roles])).mean() <= 0.003


@pytest.mark.parametrize("fields", [2, 3, 7])
def test_a_stranger_is_turned_away_and_the_rest_are_read(made, fields):
    fillers, truth = (some := made(fields)).draw(400, fields)
    fillers[:, 0] = some.strangers
    read = some.read(some.pack(fillers))
    assert (read[:, 0] != "").mean() <= 0.01
    assert (read[:, 1:] == truth[:, 1:]).mean() >= 0.99


def test_no_way_of_running_changes_a_label(made, kernels):
    fillers, _ = (some := made(8)).draw(120, 8)
    fillers[:40, 0], fillers[30:50, 1:3] = some.strangers[:40], 0
    packed = unit(some.pack(fillers))
    packed[80:] += unit(some.chance.standard_normal((40, 384), np.float32)) * 1.3
    expected = some.read(packed).tolist()
    for is_loaded, options in (
        (True, {}),
        (False, {}),
        (True, {"optimise": False}),
        (True, {"backend": "torch"}),
    ):
        kernels(is_loaded)
        program = made(8, **options).program
        assert [program.call("all", v) for v in packed] == program.map("all", packed) == expected
    keys = np.concatenate([role(f"r{i % 9}", 384) for i in range(120)])
    by_value = [match.label or "" for match in program.map("one", keys, packed)]
    assert by_value == [[*read, by_value[i]][i % 9] for i, read in enumerate(expected)]


def test_the_score_is_that_of_the_single_read(made):
    fillers, truth = (some := made(20)).draw(50, 20)
    packed, key = some.pack(fillers), role("r0", 384)
    matches = some.program.map("one", key.repeat(50, 0), packed)
    assert [match.label for match in matches] == truth[:, 0].tolist()
    cosines = np.vecdot(unit(packed * key), fillers[:, 0])
    assert [match.score for match in matches] == pytest.approx(cosines, abs=1e-5)
    assert not all(match.found for match in some.program.map("alone", packed * key))


NAMES = [f"r{i}" for i in range(24)]
FILLERS = [f'{"AB"[i % 2]}["{"ab"[i % 2]}{i}"]' for i in range(23)] + ['Kept["k1"]']
CROWDED = f"""
substrate "random:256";
codebook A = {[f"a{i}" for i in range(300)]};
codebook B = {[f"b{i}" for i in range(300)]};
codebook Kept;
role {", ".join(NAMES)};
function vector packed() {{
    Kept.add("k0"); Kept.add("k1"); Kept.add("a3");
    return bundle({", ".join(map("bind({}, {})".format, NAMES, FILLERS, strict=False))});
}}
function vector field(vector key, vector v) {{ return unbind(key, v); }}
function match clean(vector v) {{ return snap(v, A); }}
""".replace("'", '"')


@pytest.mark.parametrize(
    ("body", "label"),
    [
        ("return snap(unbind(r2, v), A);", "a2"),
        ("return snap(unbind(r3, v), B);", "b3"),
        ("return snap(unbind(r3, v), A);", None),
        ("return snap(unbind(r23, v), Kept);", "k1"),
        ('return snap(unbind(r2, v), ["a2", "a4"]);', "a2"),
        ('return snap(unbind(r2, v), ["a6", "a4"]);', None),
        ("vector x = unbind([r0, r2][1], v); v = -v; return snap(x, A);", "a2"),
        ("return clean(field(r4, v));", "a4"),
        ("return clean(normalize(unbind(r4, v)));", "a4"),
        (
            "vector x = unbind(r0, v); x = unbind(r8, v); return clean(x);",
            "a8",
        ),
        ('map<string, vector> keys = {"k": r10}; return snap(unbind(keys["k"], v), A);', "a10"),
    ],
)
def test_roles_and_codebooks_are_followed_through_the_program(body, label):
    source = f"{CROWDED} function match main() {{ vector v = packed(); {body} }}"
    for optimise in (True, False):
        match = sutra.compile(source, optimise=optimise).run()
        assert (match.label, match.confidence == 1) == (label, bool(label))


TEXTS = """
codebook Orders = ["order 10000", "order 10037", "order 10074"];
function match find(vector v) { return snap(v, Orders); }
function vector meant(string text) { return normalize(embed(text)); }
vector last = embed("order 10001");
"""


@pytest.mark.parametrize(
    ("body", "is_text"),
    [
        ("return snap(embed(t), Orders);", True),
        ('return snap(t, Orders, by: "meaning");', True),
        ("vector v = embed(t); vector w = v; return find(w);", True),
        ("return find(meant(t));", True),
        ("vector v = -embed(t) + last; v = embed(t); return find(v);", True),
        ("list<vector> vs; loop (2) { vs.append(embed(t)); } return find(vs[1]);", True),
        ("last = embed(t); return find(last);", True),
        ("vector v = embed(t); loop (2) { v = v + noise; } return find(v);", False),
        ('vector v = embed(t); if (t != "") { v += noise; } return find(v);', False),
        ("find(embed(t)); return find(embed(t) + noise);", False),
    ],
)
def test_a_text_finds_only_its_own_entry(body, is_text):
    noise = 'role r; vector noise = bind(r, embed("heron")) * 0.1;'
    program = sutra.compile(f"{TEXTS} {noise} function match main(string t) {{ {body} }}")
    assert program.run("order 10037").label == "order 10037"
    if is_text:
        assert not any(
            m.found for m in program.map("main", [f"order {10001 + i}" for i in range(30)])
        )
    assert list(program.functions) == ["find", "meant", "main"]


def test_a_bundle_is_decoded_once_for_all_its_fields(made, monkeypatch):
    fillers, truth = (some := made(6)).draw(1, 6)
    calls, guess = [], bundles.guess
    monkeypatch.setattr(bundles, "guess", lambda *args: (calls.append(1), guess(*args))[1])
    assert some.program.call("all", some.pack(fillers)[0]) == truth[0].tolist()
    assert len(calls) == 1


def test_the_snaps_of_a_loop_are_one_search(monkeypatch):
    program = sutra.compile(
        """substrate "random:128"; codebook W = ["a", "b", "c"];
        function list<string> main(list<string> keys) {
            vector v = bind(embed("x"), W["a"]) + bind(embed("y"), W["c"]);
            list<string> read;
            foreach (var key in keys) { read.append(snap(unbind(embed(key), v), W) ?? ""); }
            return read;
        }"""
    )
    sizes, weigh = [], snap.weigh
    monkeypatch.setattr(snap, "weigh", lambda *a, **k: (sizes.append(len(a[0])), weigh(*a, **k))[1])
    assert program.run(["y", "z", "x"]) == ["c", "", "a"]
    assert sizes == [3]


def test_what_a_run_does_not_use_costs_nothing(tmp_path, monkeypatch):
    (tmp_path / "many.txt").write_text("\n".join(f"m{i}" for i in range(500)))
    used = """substrate "random:128"; codebook W = ["a", "b", "c"]; role p, q;
    function list<string> main(string x) {
        vector v = bundle(bind(p, W[x]), bind(q, W["b"]));
        return [snap(unbind(p, v), W) ?? "", snap(unbind(q, v), W) ?? ""];
    }"""
    unused = f"""codebook Unused; codebook Many from "{tmp_path}/many.txt"; role s;
    function void other() {{ Unused.add("u", bind(s, Many["m1"]) + bind(p, Many["m2"])); }}"""
    small, large = sutra.compile(used), sutra.compile(used + unused)
    assert small.explain().split("main(")[1].split("\n\n")[0] in large.explain()
    large.start()
    monkeypatch.setattr(type(large._module.session), "transaction", None)
    assert large.run("c") == ["c", "b"]
    assert not large._module.context.globals["Many"].place.is_embedded


def test_a_small_run_does_not_load_the_kernels(monkeypatch, made):
    some = made(6)
    monkeypatch.setattr(compiled, "kernels", None)
    monkeypatch.setattr(compiled, "_work", 0)
    some.read(some.pack(some.draw(50, 6)[0]))
    assert compiled.kernels is None
    some.read(some.pack(some.draw(12_000, 6)[0]))
    assert compiled.kernels is not None
