"""A program's functions as tools of the Model Context Protocol, over standard input and output."""

import asyncio
import json
import os
import signal
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from sutra.serve import schema
from sutra.serve.service import Refusal, Service

_LAST_WORDS = 0.2  # seconds for the last replies to be written


def _server(service: Service, title: str, max_body: int) -> Server[Any]:
    async def list_tools(*_: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=name,
                description=offer.description or None,
                input_schema=offer.takes,
                output_schema=schema.object_of({"result": offer.gives}),
                annotations=types.ToolAnnotations(read_only_hint=not offer.writes),
            )
            for name, offer in service.offers.items()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(_: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if len(json.dumps(params.arguments, ensure_ascii=False)) > max_body:
                raise Refusal(413, "too-large", f"a call may have at most {max_body:,} characters")
            with service.accepting():
                reply = await service.call(params.name, params.arguments or {})
        except Refusal as refusal:
            reply = refusal.reply
        has_failed = reply.status != 200
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=reply.json)],
            structured_content=None if has_failed else {"result": json.loads(reply.json)},
            is_error=has_failed,
        )

    return Server(title, version=version("sutra"), on_list_tools=list_tools, on_call_tool=call_tool)


async def _exit_when_told(service: Service) -> None:
    told = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, told.set)
    await told.wait()
    service.is_closing = True
    while service.accepted:
        await asyncio.sleep(0.01)
    await asyncio.sleep(_LAST_WORDS)
    os._exit(0)  # the thread that reads would hold up any other way out


def serve(service: Service, title: str, max_body: int) -> None:
    async def run() -> None:
        server, ending = (
            _server(service, title, max_body),
            asyncio.create_task(_exit_when_told(service)),
        )
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
        ending.cancel()

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(run())
