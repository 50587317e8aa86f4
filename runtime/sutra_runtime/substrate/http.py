"""Posting JSON to a server, with retries. No message here ever holds a key."""

import os
import re
from typing import Any

from sutra_runtime.faults import SetupFault

_ATTEMPTS, _LONGEST_WAIT = 6, 60
_TIMEOUTS = 10, 300  # seconds to connect, and to answer; a model may have to load first
_PASSING = 408, 409, 500, 502, 503, 504
_ABOUT_THE_INPUT = 400, 413, 422
# Some servers give a text that is too long the status 500.
_TOO_LONG = re.compile(r"context length|too (?:long|large)", re.IGNORECASE)


class Refused(Exception):
    """The server would not take this input, though it may take another."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def _may_pass(reply: Any) -> bool:
    if reply.status_code == 429:
        return "insufficient_quota" not in reply.text
    return reply.status_code in _PASSING and not _TOO_LONG.search(reply.text)


def _wait(state: Any) -> float:
    """As long as the server asks, or else twice as long each time."""
    import tenacity

    asked = "" if state.outcome.failed else state.outcome.result().headers.get("Retry-After", "")
    if re.fullmatch(r"\d+(\.\d+)?", asked):
        return min(float(asked), _LONGEST_WAIT)
    return tenacity.wait_random_exponential(0.5, min=0.1)(state)


class Server:
    def __init__(self, url: str, key_variable: str) -> None:
        self._url, self._key_variable = url, key_variable
        self._key = os.environ.get(key_variable, "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise SetupFault("no-model", f"{key_variable} has a character that no key has")
        self._sessions: dict[int, Any] = {}  # a fork must not share its parent's connections

    def fault(self, what: str, help: str | None = None) -> SetupFault:
        address = re.sub(r"^(\w+://)?(?:.*@)?([^?]*).*", r"\1\2", self._url)
        return SetupFault("no-model", f"the server at {address} {what}", help)

    def post(self, body: object) -> Any:
        import requests
        import tenacity

        session = self._sessions.setdefault(os.getpid(), requests.Session())
        broken = requests.ConnectionError, requests.exceptions.ChunkedEncodingError
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(broken) | tenacity.retry_if_result(_may_pass),
            wait=_wait,
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        auth = self._sign if self._key else None
        try:
            reply = retrying(
                session.post,
                self._url,
                json=body,
                auth=auth,
                timeout=_TIMEOUTS,
                allow_redirects=False,
            )
        except (requests.RequestException, ValueError) as error:
            what = "did not answer in time" if isinstance(error, requests.Timeout) else None
            raise self.fault(what or f"cannot be reached ({type(error).__name__})") from None
        return self._read(reply)

    def _sign(self, request: Any) -> Any:
        request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _read(self, reply: Any) -> Any:
        try:
            answer = reply.json()
        except ValueError, RecursionError:
            answer = None
        if (status := reply.status_code) == 200:
            return answer
        if status in (401, 403):  # its own words may quote part of the key
            help = f"{'check' if self._key else 'set'} {self._key_variable}"
            raise self.fault(f"does not let you in (HTTP {status})", help)
        while isinstance(answer, dict):
            answer = answer.get("error") or answer.get("message") or answer.get("detail")
        said = answer if isinstance(answer, str) else reply.reason or ""
        reason = f"{(said.replace(self._key, '***') if self._key else said)[:300]} (HTTP {status})"
        if status in _ABOUT_THE_INPUT or (status == 500 and _TOO_LONG.search(said)):
            raise Refused(status, reason)
        raise self.fault(f"answered: {reason}")
