"""`sutra serve`, through real HTTP and MCP clients."""

import asyncio
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import jsonschema
import mcp
import pytest
import requests

import sutra
from sutra.serve.service import Service

EXAMPLES = Path(__file__).parents[2] / "examples"
PROGRAM = """
substrate "random:64";
codebook Words = ["cat", "dog"];
graph Notes at "notes.db";
record Pair { Words first; Words[2] rest; }

// Not this one.

// One over <b>n</b>,
// or an error.
function number main(int n) { return 1 / n; }

/* Adds an edge,
 * and then may fail. */
function int note(string name, int n) {
    Notes.add(name, "is", "noted");
    print(name);
    return int_div(length(Notes), n);
}
function nodes noted() { return hop(Notes["noted"], "~is"); }
function int slow() {
    print("started");
    int total = 0;
    loop (400000) { total++; }
    return total;
}
function tuple<Pair, match, map<int, fuzzy>, vector> mixed(Pair p, list<vector> vs, bool b) {
    return [p, snap(vs[0], Words, at_least: 0.9), { 1: unknown }, vs[0]];
}
function string label(match m) { return m; }
"""
ALL = [word for name in ("main", "note", "noted", "slow", "mixed") for word in ("--call", name)]


class Running:
    def __init__(self, process):
        self.process = process
        self.url = re.search(r"http://\S+", line := process.stderr.readline())
        assert self.url, line
        self.url = self.url[0].replace("0.0.0.0", "127.0.0.1")
        self.port = int(self.url.rpartition(":")[2])

    def send(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, f"{self.url}/{path}", timeout=60, **options)

    def call(self, function, /, **arguments):
        reply = self.send("POST", function, json=arguments)
        return reply.status_code, reply.json()


@pytest.fixture
def serve(tmp_path):
    (tmp_path / "p.su").write_text(PROGRAM)
    with ExitStack() as stack:

        def start(*words, file="p.su", **env):
            process = subprocess.Popen(
                [sys.executable, "-m", "sutra", "serve", file, "--port", "0", *words],
                cwd=tmp_path,
                env={**os.environ, **env},
                stderr=subprocess.PIPE,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return Running(process)

        yield start


def test_the_router_answers_as_the_command_does(serve, command):
    printed = command("run", EXAMPLES / "router.su", "will it rain", "--json").stdout
    server = serve(file=EXAMPLES / "router.su")
    assert server.send("POST", "main", json={"text": "will it rain"}).text == printed
    assert server.call("main", text=" ")[1]["code"] == "empty-text"


def test_each_request_fails_alone_and_its_writes_with_it(serve):
    server = serve(*ALL)
    with ThreadPoolExecutor(16) as clients:
        quotients = list(clients.map(lambda n: server.call("main", n=n % 5), range(100)))
        notes = list(clients.map(lambda n: server.call("note", name=f"n{n}", n=n % 2), range(40)))
    for n, (status, value) in enumerate(quotients):
        assert (status, value if n % 5 else value["code"]) == (
            (200, 1 / (n % 5)) if n % 5 else (422, "arithmetic")
        )
    assert [status for status, _ in notes] == [422, 200] * 20
    assert server.call("noted") == (200, sorted(f"n{n}" for n in range(1, 40, 2)))


def test_calls_that_wait_together_run_as_one_batch(monkeypatch):
    program, sizes = sutra.compile('function list<string> main(int n) { return [$"{n}"]; }'), []
    batches = program.batches

    def watched(name, rows):
        sizes.append(rows.size)
        if 13 in rows.columns[0]:
            raise sutra.SutraError([sutra.Diagnostic("too-large", "it spoils its batch")])
        return batches(name, rows)

    async def ask(numbers):
        return await asyncio.gather(*(service.call("main", {"n": n}) for n in numbers))

    monkeypatch.setattr(program, "batches", watched)
    service = Service(program, ["main"], 99, lambda _: None)
    assert [reply.json for reply in asyncio.run(ask(range(9)))] == [f'["{n}"]' for n in range(9)]
    assert sizes == [9]
    assert [reply.status for reply in asyncio.run(ask([12, 13, 14]))] == [200, 500, 200]


def test_bad_requests_are_named(serve):
    server = serve("--max-body", "200000")
    for path, body, status, words in (
        ("main", b"{", 400, "not JSON"),
        ("main", b"\xff", 400, "not JSON"),
        ("main", b"[" * 100_000, 400, "too deep"),
        ("main", b"[1]", 400, "`int n`"),
        ("main", b'{"n": 1, "\\ud800": 2}', 400, "but got"),
        ("main", b'{"n": NaN}', 422, "expected `int`"),
        ("main", b'{"n": null}', 422, "expected `int`"),
        ("note", b"{}", 404, "not served"),
        ("main", b" " * 200_001, 413, "200,000"),
        ("main", iter([b" " * 1000] * 201), 413, "200,000"),
    ):
        reply = server.send("POST", path, data=body)
        assert (reply.status_code, words in reply.json()["error"]) == (status, True), reply.text
    assert server.send("GET", "main").status_code == 405
    assert server.call("main", n=2) == (200, 0.5)


def test_no_web_page_and_no_other_machine_gets_in(serve, command):
    def status(server, headers, **options):
        return server.send("POST", "main", json={"n": 1}, headers=headers, **options).status_code

    server = serve()
    for headers in ({"Host": "rebound.test"}, {"Origin": "http://page.test"}, {"Origin": "null"}):
        assert status(server, headers) == 403
    assert status(server, {"Origin": "http://127.0.0.1:1"}) == 403
    assert status(server, {"Origin": server.url}) == status(server, {"Host": "localhost"}) == 200
    refused = command("serve", "p.su", "--host", "0.0.0.0", "--port", "0")
    assert (refused.returncode, "SUTRA_TOKEN" in refused.stderr) == (2, True)
    assert "cannot listen" in command("serve", "p.su", "--port", server.port).stderr
    assert "cannot be passed in" in command("serve", "p.su", "--call", "label").stderr

    guarded = serve(SUTRA_TOKEN="s3cret")
    assert status(guarded, {}) == status(guarded, {"Authorization": "Bearer é"}) == 401
    assert guarded.send("GET", "openapi.json").status_code == 401
    assert status(guarded, {"Authorization": "Bearer s3cret", "Host": "service.test"}) == 200
    assert status(guarded, {}, auth=("anyone", "s3cret")) == 200


def test_a_full_server_says_so_at_once(serve):
    server = serve("--max-waiting", "1")
    with socket.create_connection(("127.0.0.1", server.port)) as stalled:
        stalled.sendall(b"POST /main HTTP/1.1\r\nHost: localhost\r\nContent-Length: 8\r\n")
        stalled.sendall(b"Expect: 100-continue\r\n\r\n")
        assert b"100 Continue" in stalled.recv(999)
        assert server.call("main", n=1)[0] == 503
        server.process.send_signal(signal.SIGTERM)
        time.sleep(0.3)
        stalled.sendall(b'{"n": 4}')
        assert stalled.makefile().read().endswith("0.25\n")  # it had been accepted
    assert server.process.wait(30) == 0


def test_the_page_is_true_and_needs_no_network(serve, browse):
    server = serve(*ALL)
    paths = server.send("GET", "openapi.json").json()["paths"]
    assert paths["/main"]["post"]["description"] == "One over <b>n</b>,\nor an error."
    assert paths["/note"]["post"]["description"] == "Adds an edge,\nand then may fail."
    mixed, arguments = paths["/mixed"]["post"], {"p": {"rest": ["dog"]}, "vs": ["tea"], "b": True}
    status, result = server.call("mixed", **arguments)
    assert status == 200
    for value, part in ((arguments, mixed["requestBody"]), (result, mixed["responses"]["200"])):
        jsonschema.validate(value, part["content"]["application/json"]["schema"])
    assert set(re.findall(r'data-path="/(\w+)"', browse(server.url))) == set(ALL[1::2])


def test_an_agent_uses_the_assistant_as_its_memory(tmp_path, minilm):
    minilm.load()
    program = shutil.copy(EXAMPLES / "assistant.su", tmp_path)
    words = ["-m", "sutra", "serve", program, "--mcp", "--call", "tell", "--call", "main"]
    start = mcp.StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
    fact = {"subject": "Ada Lovelace", "relation": "was born in", "object": "London"}

    async def converse():
        async with mcp.Client(start) as client:
            tell, main = (await client.list_tools()).tools
            assert tell.description.startswith("Remember a fact")
            assert (tell.annotations.read_only_hint, main.annotations.read_only_hint) == (0, 1)
            assert (await client.call_tool("tell", fact)).structured_content == {"result": 1}
            assert (await client.call_tool("tell", {"subject": "x"})).is_error
        async with mcp.Client(start) as client:
            known, unknown = await asyncio.gather(
                *(
                    client.call_tool("main", {"about": name, "steps": "birthplace"})
                    for name in ("lovelace", "Napoleon")
                )
            )
            assert json.loads(known.content[0].text) == ["London"]
            assert (unknown.is_error, "not found" in unknown.content[0].text) == (True, True)

    asyncio.run(converse())
