"""The verifier, and rules on programs that are unlike the benchmarks."""

import numpy as np
import pytest

import sutra
from sutra.core.source import Source, Span
from sutra.core.types import VOID
from sutra.ir import nodes as ir
from sutra.ir.verify import flaws
from sutra.prelude import PRELUDE

HERE = Span(Source("", ""), 0, 0)
ONE = ir.Const(1)


@pytest.mark.parametrize(
    ("node", "flaw"),
    [
        (ir.Load(0), "nothing sets"),
        (ir.Store(1, ONE), "outside its frame"),
        (ir.Print(ir.Return(ONE)), "a statement where"),
        (ir.Call("f", (ONE,), HERE), "does not fit"),
        (ir.Apply(PRELUDE["bind"][0], (ONE,), HERE), "1 arguments"),
        (ir.Once(ir.Store(0, ONE)), "may vary"),
        (ir.Try(ir.Print(ONE), ONE), "an effect"),
    ],
)
def test_the_verifier_finds_each_flaw(node, flaw):
    function = ir.Function("f", {}, VOID, 1, (node,))
    (found,) = flaws(function, {"f": function})
    assert flaw in found


@pytest.mark.parametrize("backend", ["numpy", "torch"])
@pytest.mark.parametrize("uses_kernels", [False, True])
@pytest.mark.parametrize(
    "parts",
    [
        "bind(a, Hues[x]), bind(b, Forms[y]), bind(c, Hues[trim(x)])",
        'v, bind(a, Hues[x]), bind(b, Hues["red"]), v * 2, bind(c, Forms[y])',
        'bind(a, Hues["red"]), bind(b, Hues[x]), embed(y)',
    ],
)
def test_packing_entries_changes_no_bit(parts, uses_kernels, backend, kernels):
    kernels(uses_kernels)
    source = f"""role a, b, c; codebook Hues = ["red", "blue"]; codebook Forms = ["box", "ball"];
    function vector main(string x, string y, vector v) {{ return bundle({parts}); }}"""
    fast, plain = (
        sutra.compile(source, substrate="random:64", optimise=on, backend=backend)
        for on in (True, False)
    )
    rows = ["red", "blue", "red"], ["box", "box", "ball"], ["p", "q", "r"]
    assert "pack_entries" in fast.explain() or '"red"' in parts
    assert np.array_equal(fast.map("main", *rows), plain.map("main", *rows))
    with pytest.raises(sutra.SutraError, match="green"):
        fast.run("green", "box", "p")


@pytest.mark.parametrize("query", ["embed(x)", 'embed("owl")', 'embed("cat")'])
def test_a_fallback_that_differs_by_row(query):
    source = f"""codebook W = ["cat", "dog"];
    function string main(string x) {{ return snap({query}, W) ?? trim(x); }}"""
    fast, plain = (sutra.compile(source, substrate="random:256", optimise=on) for on in (1, 0))
    rows = ["dog", " eel", "fox "]
    assert "labels_or" in fast.explain()
    assert fast.map("main", rows) == plain.map("main", rows)
