"""Embedding new texts: in a fresh process, in bulk, and behind `sutra serve`."""

import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import count, cycle
from unittest import mock

import numpy as np
import psutil
from common import EXAMPLES, SUTRA, Bench, header, row, seconds
from sentence_transformers import SentenceTransformer
from timing import Command, ms, once

from sutra_runtime.core.arrays import unit
from sutra_runtime.substrate import names
from sutra_runtime.substrate.space import open_space

ROUTER = EXAMPLES / "router.su"
PLAIN_SERVICE = """
import csv, socket, sys
import numpy as np, uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from sentence_transformers import SentenceTransformer

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
rows = list(csv.DictReader(open(sys.argv[1], encoding="utf-8")))
labels = sorted({row["intent"] for row in rows})
examples = [[row["text"] for row in rows if row["intent"] == label] for label in labels]
book = np.stack([model.encode(texts).mean(0) for texts in examples])
book /= np.linalg.norm(book, axis=1, keepdims=True)
app = FastAPI()

class Asked(BaseModel):
    text: str

@app.post("/main")
def main(asked: Asked) -> str:
    scores = book @ model.encode(asked.text, show_progress_bar=False)
    return labels[scores.argmax()] if scores.max() > 0.45 else "oos"

listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr)
uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
"""


def _own_cache(bench, name):
    return mock.patch.dict(os.environ, SUTRA_CACHE_DIR=str(bench.scratch / name))


def _requests(bench):
    return [r["text"] for name in ("val", "train") for r in bench.rows(f"clinc150/{name}.csv")]


def new_text(bench):
    texts, floor = iter(_requests(bench)), seconds(Command(sys.executable, "-c", "import torch"), 7)

    def run():
        return Command(SUTRA, "run", ROUTER, next(texts))

    header("`router.su` on a new text", "ms", "MB", f"ratio to `import torch` ({ms(floor)} ms)")
    with _own_cache(bench, "torch"), mock.patch.dict(os.environ, SUTRA_NO_ONNX="1"):
        took = once(run())
        row("the first run, on torch", ms(took), f"{run().megabytes():.0f}", f"{floor / took:.2f}")
    with _own_cache(bench, "onnx"):
        row("the first run, with the export", ms(took := once(run())), "", f"{floor / took:.2f}")
        took = seconds(lambda: run()(), 7)
        row("a later run", ms(took), f"{run().megabytes():.0f}", f"{floor / took:.2f}")


def bulk(bench):
    paragraphs = (bench.data / "squad/dev.jsonl").read_text("utf-8").splitlines()
    kinds = {
        "words": bench.random.sample(bench.lemmas(), 10_000),
        "requests": _requests(bench)[:3000],
        "paragraphs": list({json.loads(line)["context"][:500]: 0 for line in paragraphs})[:200],
    }
    header(
        "substrate", "new texts", "ms", "sentence-transformers, ms", "ratio", "largest difference"
    )
    for alias, share in (("minilm", 1), ("e5-small", 4), ("mpnet", 10), ("mxbai-large", 40)):
        with _own_cache(bench, alias):
            (space := open_space(alias, raw=True)).load()
            peer, prompt = (
                SentenceTransformer(
                    model := names.ALIASES[alias], model_kwargs={"dtype": "float32"}
                ),
                names.prefix(model),
            )
            peer.encode(kinds["words"][-99:])
            for kind, texts in kinds.items():
                _bulk(alias, kind, texts[: len(texts) // share], space, peer, prompt)


def _bulk(alias, kind, texts, space, peer, prompt):
    theirs = []
    ours, other = (
        once(lambda: space.embed(texts)),
        once(lambda: theirs.extend(peer.encode(texts, prompt=prompt))),
    )
    error = np.abs(unit(space.embed(texts)) - unit(np.array(theirs))).max()
    row(alias, f"{len(texts):,} {kind}", ms(ours), ms(other), f"{other / ours:.2f}", f"{error:.0e}")


@contextmanager
def _started(*words):
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        ports = (re.search(r"http://127.0.0.1:(\d+)", line) for line in process.stderr)
        try:
            yield int(next(filter(None, ports))[1]), psutil.Process(process.pid)
        finally:
            process.terminate()


def _load(port, texts, clients, total):
    """Requests a second, and the median wait. The client is bare, as it shares the cores."""
    waits = []

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for _ in range(total // clients):
            body, start = json.dumps({"text": next(texts)}), time.perf_counter()
            head = "POST /main HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
            writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
            reply = await reader.readuntil(b"\r\n\r\n")
            assert b" 200 " in reply
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", reply)[1]))
            waits.append(time.perf_counter() - start)
        writer.close()

    async def together():
        await asyncio.gather(*(client() for _ in range(clients)))

    took = once(lambda: asyncio.run(together()))
    return len(waits) / took, statistics.median(waits)


def serving(bench):
    header("service", "32 clients, requests a second", "one client, ms")
    for name, *words in (
        ("`sutra serve`", SUTRA, "serve", ROUTER, "--port=0"),
        ("FastAPI", sys.executable, "-c", PLAIN_SERVICE, EXAMPLES / "data/intents.csv"),
    ):
        texts = iter(dict.fromkeys(_requests(bench)))
        with _own_cache(bench, "serving"), _started(*words) as (port, _):
            _load(port, texts, 32, 64)
            rate, wait = _load(port, texts, 32, 3200)[0], _load(port, texts, 1, 300)[1]
            row(name, f"{rate:.0f}", ms(wait))


def memory(bench):
    texts = (f"{text} {n}" for text, n in zip(cycle(_requests(bench)), count()))
    header("new texts served", "MB")
    with (
        _own_cache(bench, "memory"),
        _started(SUTRA, "serve", ROUTER, "--port=0") as (port, server),
    ):
        for done in range(20_000, 100_001, 20_000):
            _load(port, texts, 32, 20_000)
            row(f"{done:,}", f"{server.memory_info().rss / 1e6:.0f}")


if __name__ == "__main__":
    Bench(__doc__, {f.__name__: f for f in (new_text, bulk, serving, memory)}).run()
