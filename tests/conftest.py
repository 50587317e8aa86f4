import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import postgres
import pytest
from hypothesis import settings

from sutra_runtime.probe import analogies, probe
from sutra_runtime.probe.training import Method
from sutra_runtime.search import compiled
from sutra_runtime.substrate.space import open_space

os.environ["SUTRA_VERIFY_IR"] = "1"
# A shell ignores Ctrl-C for a job in the background, and the commands under test would too.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--update", action="store_true", help="rewrite expected outputs")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        own = tmp_path_factory.getbasetemp()  # workers share one, so that a model is exported once
        shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
        patch.setenv("SUTRA_CACHE_DIR", str(shared / "cache"))
        yield


@pytest.fixture
def on_torch(monkeypatch):
    """An export takes ten seconds, which is wasted on a model or a cache that one test uses."""
    monkeypatch.setenv("SUTRA_NO_ONNX", "1")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch, on_torch):
    monkeypatch.setenv("SUTRA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def minilm(private_cache):
    return open_space("minilm")


@pytest.fixture(scope="session")
def vocabulary(minilm):
    """Real words, taken from the model's own tokenizer in a fixed, mixed order."""
    minilm.embed(["download"])
    tokens = (minilm.embedder.checkpoint.files / "vocab.txt").read_text("utf-8").splitlines()
    words = [token for token in tokens if token.isascii() and token.isalpha() and len(token) > 3]
    return [words[i * 7919 % len(words)] for i in range(len(words))]


@pytest.fixture
def kernels(monkeypatch):
    """Call it to say whether searches may use the compiled kernels."""

    def use(is_loaded):
        monkeypatch.setattr(compiled, "kernels", None)
        monkeypatch.setattr(compiled, "WORTH_LOADING", float("inf"))
        return compiled.load() if is_loaded else None

    return use


@pytest.fixture
def folder(minilm, tmp_path, on_torch):
    """A local copy of MiniLM."""
    minilm.embed(["download"])
    return shutil.copytree(minilm.embedder.checkpoint.files, tmp_path / "model")


@pytest.fixture(scope="session")
def small_probe(private_cache, tmp_path_factory):
    """Trained on distilgpt2, with the analogies that ship with Sutra."""
    folder = tmp_path_factory.mktemp("probe") / "analogies.probe"
    probe.train("distilbert/distilgpt2", folder, analogies.read(analogies.SAMPLE), Method())
    return folder


@pytest.fixture(scope="session")
def server():
    if not postgres.programs():
        assert not os.environ.get("CI"), "CI must test on PostgreSQL"
        pytest.skip("put PostgreSQL with pgvector on the PATH to test its stores")
    with postgres.Server() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def place(request, tmp_path):
    """A place for a new store, of each kind."""
    if request.param == "sqlite":
        return str(tmp_path / "store.db")
    return request.getfixturevalue("server").new_place()


@pytest.fixture
def expect(pytestconfig):
    """Compare text with a file, or under --update write it there."""

    def compare(path: Path, text: str):
        if pytestconfig.getoption("--update"):
            path.write_text(text, "utf-8")
        assert text == path.read_text("utf-8")

    return compare


@pytest.fixture
def command(tmp_path):
    """Run the real `sutra` command in a scratch folder."""

    def run(*words, input=None, cwd=tmp_path, **env):
        result = subprocess.run(
            [sys.executable, "-m", "sutra", *map(str, words)],
            input=input,
            cwd=cwd,
            env={**os.environ, **env},
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture
def browse(tmp_path):
    """A page as Chromium has it once its scripts have run. No other host can be reached."""

    def dom(url):
        browser = shutil.which("chromium") or shutil.which("chromium-browser")
        if not browser and not os.environ.get("CI"):
            pytest.skip("chromium is not installed")
        flags = [
            "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
            "--disable-background-networking", "--disable-component-update", "--dump-dom",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server",
            "--virtual-time-budget=5000", f"--user-data-dir={tmp_path / 'profile'}",
            *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        ]  # fmt: skip
        return subprocess.run(
            [browser, *flags, url], capture_output=True, timeout=120
        ).stdout.decode()

    return dom
