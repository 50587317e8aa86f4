"""Who may use the server: this machine's own programs, or whoever has the token."""

import hmac
import re
from base64 import b64decode
from collections.abc import Mapping
from ipaddress import ip_address

from sutra.serve.service import Refusal

TOKEN = "SUTRA_TOKEN"


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _credential(header: str) -> bytes:
    """A bearer's token, or the password that a browser sends."""
    scheme, _, given = header.partition(" ")
    if scheme.lower() != "basic":
        return given.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
    try:
        return b64decode(given).partition(b":")[2]
    except ValueError:
        return b""


def check(headers: Mapping[str, str], token: str) -> None:
    """A web page can reach a loopback address too, directly or under a name that it controls."""
    host = headers.get("host", "").lower()
    if not token and not is_loopback(re.sub(r":\d+$", "", host)):
        raise Refusal(403, "forbidden", f"without {TOKEN}, the Host must be localhost")
    if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
        raise Refusal(403, "forbidden", "a page from another origin may not call this server")
    if token and not hmac.compare_digest(
        _credential(headers.get("authorization", "")), token.encode()
    ):
        raise Refusal(401, "forbidden", "send the token, as `Authorization: Bearer TOKEN`")
