"""JSON over HTTP, with a page that describes it."""

import asyncio
import signal
import socket
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import Request, Response
from fastapi_offline import FastAPIOffline
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from sutra.serve import access, schema
from sutra.serve.service import Refusal, Reply, Service
from sutra_runtime.faults import Fault
from sutra_runtime.files.structured import loads

_PATIENCE = 30  # seconds for a body to arrive
_HEADERS = {
    401: {"WWW-Authenticate": 'Basic realm="sutra"'},  # so that a browser asks for the token
    413: {"Connection": "close"},
    503: {"Retry-After": "1"},
}


def listen(host: str, port: int, token: str) -> socket.socket:
    if not token and not access.is_loopback(host):
        title = f"other machines could reach {host or 'that address'}, so it needs a token"
        raise Fault("usage", title, f"set {access.TOKEN} to a long random text")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except (OSError, TypeError, UnicodeError) as error:
        title = f"cannot listen on {host}, port {port}: {getattr(error, 'strerror', None) or error}"
        raise Fault("address", title, "choose another with `--host` or `--port`") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _response(reply: Reply) -> Response:
    body = f"{reply.json}\n".encode(errors="backslashreplace")
    return Response(body, reply.status, _HEADERS.get(reply.status), "application/json")


async def _arguments(request: Request, max_body: int) -> Any:
    too_large = Refusal(413, "too-large", f"a request may have at most {max_body:,} bytes")
    if int(request.headers.get("content-length", 0)) > max_body:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_PATIENCE):
            async for chunk in request.stream():
                body += chunk
                if len(body) > max_body:
                    raise too_large
        return loads(body.decode("utf-8-sig")) if body.strip() else {}
    except TimeoutError, ClientDisconnect:
        raise Refusal(408, "usage", "the body did not arrive") from None
    except ValueError as error:
        raise Refusal(400, "usage", f"the body is not JSON: {error}") from None


def _openapi(service: Service, title: str, has_token: bool) -> dict[str, Any]:
    def json(description: str, shape: schema.Schema) -> dict[str, Any]:
        return {"description": description, "content": {"application/json": {"schema": shape}}}

    failure = schema.object_of({"error": {"type": "string"}, "code": {"type": "string"}})
    paths = {
        f"/{name}": {
            "post": {
                "operationId": name,
                "description": offer.description,
                "requestBody": json("The arguments.", offer.takes) | {"required": True},
                "responses": {
                    "200": json("The result.", offer.gives),
                    "default": json("What went wrong.", failure),
                },
            }
        }
        for name, offer in service.offers.items()
    }
    token = {
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{"token": []}],
    }
    about = {"title": title, "version": f"sutra {version('sutra')}"}
    return {"openapi": "3.1.0", "info": about, "paths": paths} | (token if has_token else {})


def application(service: Service, title: str, token: str, max_body: int) -> ASGIApp:
    pages = FastAPIOffline(
        redoc_url=None, title="Sutra", swagger_ui_parameters={"validatorUrl": None}
    )
    pages.openapi = lambda: _openapi(service, title, bool(token))  # type: ignore[method-assign]

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        """Calls go past the framework's router, which would cost as much as running them."""
        answer: ASGIApp = pages
        try:
            access.check(Headers(scope=scope), token)
            name = scope["path"].strip("/")
            if scope["method"] == "POST":
                with service.accepting():
                    arguments = await _arguments(Request(scope, receive), max_body)
                    answer = _response(await service.call(name, arguments))
            elif not name:
                answer = Response(status_code=307, headers={"Location": "/docs"})
            elif name in service.offers and name != "docs":
                raise Refusal(405, "usage", f"call `{name}` with POST")
        except Refusal as refusal:
            answer = _response(refusal.reply)
        await answer(scope, receive, send)

    return app


def serve(app: ASGIApp, listener: socket.socket, say_ready: Callable[[], None]) -> None:
    """On SIGTERM, uvicorn finishes the requests in hand, and then sends the signal on."""
    config = uvicorn.Config(
        app, lifespan="off", ws="none", log_config=None, access_log=False, proxy_headers=False
    )
    server = uvicorn.Server(config)
    signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
    say_ready()
    server.run([listener])
