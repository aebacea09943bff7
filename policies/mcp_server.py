"""Serve each episode's tools over MCP, on loopback, at an address of its own."""

from __future__ import annotations

import asyncio
import logging
import secrets
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from typing import Any

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ..env.messages import Tool
from ..env.task import GATHER_SECONDS, OVER, AgentTask


class McpServer:
    """It keeps no session, so an address is all that an agent needs, and all that it can lose."""

    def __init__(self, tools: list[Tool]) -> None:
        declared = (tool["function"] for tool in tools)
        listed = [
            {"name": f["name"], "description": f["description"], "inputSchema": f["parameters"]}
            for f in declared
        ]
        self._listing = types.ListToolsResult.model_validate({"tools": listed})
        self._tasks: dict[str, AgentTask] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        for name in ("mcp", "uvicorn"):  # they log an agent's hanging up as their own failure
            logging.getLogger(name).setLevel(logging.CRITICAL)
        with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._host = f"127.0.0.1:{listener.getsockname()[1]}"
            self._sessions = StreamableHTTPSessionManager(
                self._protocol(),
                json_response=True,
                stateless=True,
                security_settings=TransportSecuritySettings(allowed_hosts=[self._host]),
            )
            settings = uvicorn.Config(
                self._handle,
                interface="asgi3",
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                timeout_keep_alive=3600,  # or a call can meet a connection as it is being closed
                timeout_graceful_shutdown=1,
            )
            server = uvicorn.Server(settings)
            server.capture_signals = nullcontext  # type: ignore[assignment, method-assign]
            serving = asyncio.create_task(self._serve(server, listener))
            try:
                yield
            finally:
                server.should_exit = True
                await serving

    @contextmanager
    def serving(self, task: AgentTask) -> Iterator[str]:
        """Its address, which stops working when the block ends."""
        path = f"/{secrets.token_urlsafe(24)}/mcp"
        self._tasks[path] = task
        try:
            yield f"http://{self._host}{path}"
        finally:
            del self._tasks[path]

    async def _serve(self, server: uvicorn.Server, listener: socket.socket) -> None:
        async with self._sessions.run():  # in a task of its own, or it would wrap our exceptions
            await server.serve([listener])

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].rstrip("/") not in self._tasks:
            await Response(status_code=404)(scope, receive, send)
        elif scope["method"] != "POST":
            await Response(status_code=405, headers={"Allow": "POST"})(scope, receive, send)
        else:
            await self._sessions.handle_request(scope, receive, send)

    def _protocol(self) -> Any:
        """OpenEnv needs version 1 of the SDK and vLLM version 2, which registers handlers anew."""

        async def on_list(*_: object) -> types.ListToolsResult:
            return self._listing

        async def on_call(context: Any, call: Any) -> types.CallToolResult:
            task = self._tasks.get(context.request.url.path.rstrip("/"))
            text = (
                await task.call(call.name, call.arguments, gather=GATHER_SECONDS) if task else OVER
            )
            # A refusal is an ordinary result, since some libraries raise at one marked an error.
            return types.CallToolResult(content=[types.TextContent(type="text", text=text)])

        make: Any = Server
        if not hasattr(Server, "request_context"):
            return make("services", on_list_tools=on_list, on_call_tool=on_call)
        server = make("services")

        async def listed(_: object) -> Any:
            return types.ServerResult(await on_list())

        async def called(request: Any) -> Any:
            return types.ServerResult(await on_call(server.request_context, request.params))

        server.request_handlers |= {types.ListToolsRequest: listed, types.CallToolRequest: called}
        return server
