"""Embedders behind a server: Ollama's API, and OpenAI's, which many others share."""

import os
import re
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sutra_runtime.core.arrays import Floats
from sutra_runtime.core.concurrency import cached_property
from sutra_runtime.faults import Fault, SetupFault, quote
from sutra_runtime.substrate import http
from sutra_runtime.substrate.identity import are_alike, sketch
from sutra_runtime.substrate.opaque import FIXED_TEXT, Opaque

# OpenAI takes 2,048 texts and 300,000 tokens at once, and a token has at least one byte.
_TEXTS_A_REQUEST, _BYTES_A_REQUEST = 256, 200_000
_SHORTEST_CUT = 64  # characters
_TOO_MUCH = re.compile(r"context|too (?:long|large|many|big)|maxim|exceed|tokens|batch", re.I)


class Remote(Opaque):
    """Every request carries the fixed text, so that a change of model is noticed at once."""

    key_variable: str

    def __init__(self, name: str, is_allowed: bool) -> None:
        super().__init__(name, self._url())
        self._model, self._is_allowed = name.partition(":")[2], is_allowed
        self._most_texts = _TEXTS_A_REQUEST

    @abstractmethod
    def _url(self) -> str: ...

    @abstractmethod
    def _ask(self, texts: list[str]) -> Any:
        """The rows in the server's reply, in the order of the texts."""

    @cached_property
    def _server(self) -> http.Server:
        if not self._is_allowed:
            title = f"{self.name} would send texts to a server, which only you can allow"
            raise SetupFault("not-allowed", title, f"run with `--substrate {self.name}`")
        return http.Server(self._place, self.key_variable)

    def _request(self, texts: list[str]) -> Floats:
        try:
            return self.checked(self._ask(texts), len(texts))
        except AttributeError, KeyError, TypeError:
            raise self._server.fault("did not answer with embeddings") from None

    def _vectors(self, texts: list[str]) -> Floats:
        if texts == [FIXED_TEXT]:
            try:
                return self._request(texts)
            except http.Refused as refusal:
                raise self._server.fault(f"refused {self._model}: {refusal}") from None
        return np.concatenate([self._together(some) for some in self._requests(texts)])

    def _requests(self, texts: list[str]) -> Iterator[list[str]]:
        some, size = list[str](), 0
        for text in texts:
            size += (own := len(text.encode()))
            if some and (size > _BYTES_A_REQUEST or len(some) >= self._most_texts):
                yield some
                some, size = [], own
            some.append(text)
        yield some

    def _together(self, texts: list[str]) -> Floats:
        """What is refused is halved: first the list, and then a text that is too long."""
        if len(texts[0].encode()) > _BYTES_A_REQUEST:
            return self._in_halves(texts[0])
        try:
            vectors = self._request([*texts, FIXED_TEXT])
        except http.Refused as refusal:
            if half := len(texts) // 2:
                if refusal.status == 413:
                    self._most_texts = half
                return np.concatenate([self._vectors(texts[:half]), self._vectors(texts[half:])])
            is_too_long = refusal.status == 413 or _TOO_MUCH.search(str(refusal))
            if is_too_long and len(texts[0]) >= _SHORTEST_CUT:
                return self._in_halves(texts[0])
            raise Fault("embedder", f"{self.name} refused {quote(texts[0])}: {refusal}") from None
        if not np.isfinite(vectors[-1]).all() or not are_alike(sketch(vectors[-1]), self.revision):
            raise self.changed()
        return vectors[:-1]

    def _in_halves(self, text: str) -> Floats:
        """The mean of its halves' vectors. They part at a space, if one is near the middle."""
        middle = len(text) // 2
        middle += max(text[middle : middle + _SHORTEST_CUT // 4].find(" "), 0)
        halves = [half for half in (text[:middle], text[middle:]) if half.strip()]
        mean: Floats = np.mean([self._together([half]) for half in halves], axis=0)
        return mean


class Ollama(Remote):
    key_variable = "OLLAMA_API_KEY"

    def _url(self) -> str:
        """Ollama's own port is meant if the host has neither a scheme nor a port."""
        host = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/") or "127.0.0.1"
        if "://" not in host:
            address, slash, path = host.partition("/")
            port = "" if re.search(r":\d+$", address) else ":11434"
            host = f"http://{'127.0.0.1' * address.startswith(':')}{address}{port}{slash}{path}"
        return f"{host}/api/embed"

    def _ask(self, texts: list[str]) -> Any:
        # By default it would drop the end of a long text without a word.
        body = {"model": self._model, "input": texts, "truncate": False}
        return self._server.post(body)["embeddings"]


class OpenAI(Remote):
    key_variable = "OPENAI_API_KEY"

    def _url(self) -> str:
        base = os.environ.get("OPENAI_BASE_URL", "").strip() or "https://api.openai.com/v1"
        path, mark, query = base.partition("?")
        return f"{path.rstrip('/')}/embeddings{mark}{query}"

    def _ask(self, texts: list[str]) -> Any:
        body = {"model": self._model, "input": texts, "encoding_format": "float"}
        items = self._server.post(body)["data"]
        rows = {item.get("index", place): item["embedding"] for place, item in enumerate(items)}
        return [rows[place] for place in range(len(items))]


APIS: dict[str, Callable[[str, bool], Remote]] = {"ollama": Ollama, "openai": OpenAI}
