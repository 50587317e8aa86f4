"""A local server with Ollama's and OpenAI's APIs for embeddings, over a real model."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-very-secret-key"


class Server(ThreadingHTTPServer):
    """`faults` are given first, each as a status, a body and headers. None hangs up."""

    def __init__(self, embed):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.embed, self.faults, self.requests = embed, [], []
        self.most_texts, self.longest = 2048, 30_000
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def answer(self, path, headers, body):
        texts, is_ollama = body["input"], path == "/api/embed"
        self.requests.append(texts)
        if self.faults:
            return self.faults.pop(0)

        def error(status, message):
            return status, {"error": message if is_ollama else {"message": message}}, {}

        if not is_ollama and (sent := headers.get("Authorization")) != f"Bearer {KEY}":
            return error(401, f"Incorrect API key provided: {sent}")
        if body["model"] != "mini" or path not in ("/api/embed", "/v1/embeddings"):
            return error(404, f'model "{body["model"]}" not found, try pulling it first')
        if len(texts) > self.most_texts:
            return error(413, "too many inputs")
        if is_ollama and body.get("truncate", True):
            texts = [text[: self.longest] for text in texts]
        if max(map(len, texts)) > self.longest:
            return error(500 if is_ollama else 400, "the input length exceeds the context length")
        if "forbidden" in texts:
            return error(400, "this input is against the rules")
        rows = self.embed(texts).tolist()
        items = [{"index": i, "embedding": row} for i, row in enumerate(rows)][::-1]
        return 200, {"embeddings": rows} if is_ollama else {"data": items}, {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if (answer := self.server.answer(self.path, self.headers, body)) is None:
            return
        status, content, headers = answer
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(data)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
