"""A program in someone else's process: its settings change no result, and are left as they were."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
import torch

import sutra

EMBED = "function vector main(string text) { return embed(text); }"


@contextmanager
def setting(change, value, usual):
    change(value)
    try:
        yield
    finally:
        change(usual)


@pytest.mark.parametrize("backend", ["numpy", "torch"])
@pytest.mark.parametrize(
    "host",
    [
        lambda: torch.autocast("cpu", dtype=torch.bfloat16),
        lambda: setting(torch.set_default_device, "meta", None),
        lambda: setting(torch.set_default_dtype, torch.float64, torch.float32),
        lambda: setting(torch.set_float32_matmul_precision, "medium", "highest"),
    ],
    ids=["autocast", "device", "dtype", "matmul"],
)
def test_the_hosts_settings_change_no_vector(host, backend, minilm, request):
    source = "role r; function vector main(string t) { return unrotate(r, rotate(r, embed(t))); }"
    expected = minilm.embed(["a grey heron"])[0]
    request.getfixturevalue("empty_cache")
    with host():
        vector = sutra.compile(source, backend=backend).run("a grey heron")
    assert np.abs(np.asarray(vector) - expected).max() < 1e-5


def test_the_hosts_logging_is_left_as_it_was(empty_cache, caplog):
    loggers = [logging.getLogger(name) for name in ("", "transformers", "sentence_transformers")]
    before = [logger.level for logger in loggers]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda text: sutra.compile(EMBED).run(text), "abc"))
    logging.getLogger("host").warning("still heard")
    assert "still heard" in caplog.text
    assert [logger.level for logger in loggers] == before
