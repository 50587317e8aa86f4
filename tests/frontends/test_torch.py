"""The torch backend: no copies, and gradients that agree with finite differences."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

import sutra
from sutra_runtime.algebra.binding import SCHEMES

FORMS = [
    "dot(unbind(r, bundle(bind(r, a), b)), b)",
    "dot(unrotate(r, a) + permute(a, 3) - permute(a, r), rotate(r, b))",
    "distance(normalize(a), project(b, a)) * magnitude(reject(a, b) / 2)",
    "Math.exp(similarity(a, b)) + Math.pow(a[0], 2) / (2 + Math.abs(-a[1]))",
    'dot(select([4 * similarity(a, b), a[2]], [a * b, embed("x")]), a * dot(a, b))',
    "select([(a == b) && !(a == r), unknown], [1.0, dot(bundle([a, b]), a)])",
]


def compiled(body, returns="number", **options):
    source = f"role r; function {returns} main(vector a, vector b) {{ return {body}; }}"
    return sutra.compile(source, substrate="random:16", **options)


@pytest.mark.parametrize(
    ("form", "binding"), [*((form, None) for form in FORMS), *((FORMS[0], s) for s in SCHEMES)]
)
def test_gradients_are_right_and_values_are_numpys(form, binding):
    torch.manual_seed(0)
    a, b, nudge = torch.randn(3, 5, 16)
    plain, program = (compiled(form, binding=binding, backend=name) for name in ("numpy", "torch"))
    results = program.map("main", a.requires_grad_(), b)
    assert results.tolist() == pytest.approx(plain.map("main", a.detach(), b), rel=1e-4, abs=1e-4)
    assert program.run(a[0], b[0]).item() == pytest.approx(results[0].item(), rel=1e-4, abs=1e-4)
    results.sum().backward()
    ahead, behind = (sum(plain.map("main", a.detach() + s * nudge, b)) for s in (1e-3, -1e-3))
    assert (a.grad * nudge).sum().item() == pytest.approx(
        (ahead - behind) / 2e-3, rel=0.02, abs=0.02
    )


def test_tensors_go_in_and_out_without_a_copy():
    program, rows = compiled("a", "vector", backend="torch"), torch.ones(4, 16)
    assert program.map("main", rows, rows).data_ptr() == rows.data_ptr()
    assert program.run(rows[1], rows[1]).data_ptr() == rows[1].data_ptr()


@pytest.mark.parametrize("backend", ["numpy", "torch"])
@pytest.mark.parametrize("body", ["r", 'embed("x")', "[r, r][0]"])
def test_changing_a_result_changes_nothing_in_the_program(backend, body):
    program, rows = compiled(body, "vector", backend=backend), np.ones((2, 16))
    first = program.run(rows[0], rows[0]) * 1
    program.run(rows[0], rows[0])[:] = 0
    program.map("main", rows, rows)[:] = 0
    assert (program.run(rows[0], rows[0]) == first).all()


def test_what_cannot_work_is_refused():
    with pytest.raises(sutra.SutraError, match='backend="torch"'):
        compiled("dot(a, b)").run(torch.ones(16, requires_grad=True), np.ones(16))
    with pytest.raises(sutra.SutraError, match="division by zero"):
        compiled("a / b", "vector", backend="torch").run(np.ones(16), np.zeros(16))
    for options in ({"device": "cuda"}, {"backend": "torch", "device": "abacus"}):
        with pytest.raises(sutra.SutraError, match="cannot use"):
            compiled("1", **options)


def test_the_training_example_learns(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/train.py"))
    assert capsys.readouterr().out == "{'red': 1.0, 'green': 0.0, 'blue': 0.0}\n"
