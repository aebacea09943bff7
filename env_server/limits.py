"""Limits on size, rate and silence, applied before a request reaches OpenEnv or the page."""

from __future__ import annotations

import asyncio
import json
import time
from collections import Counter
from collections.abc import Hashable

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..config import EnvServerSettings
from ..env.interfaces.json_actions import action_text

BODY_SECONDS = 30
_SHAPE = (
    'a message is JSON text: {"type": "reset" or "step", "data": {...}}, '
    'or {"type": "state" or "close"}'
)
_GONE: Message = {"type": "websocket.disconnect", "code": 1001}


class OverLimit(Exception):
    def __init__(self, status: int, problem: str) -> None:
        super().__init__(problem)
        self.response = JSONResponse({"detail": problem}, status)


class RateLimit:
    """Counts each client's messages within the current second."""

    def __init__(self, limit: int) -> None:
        self.problem = f"more than {limit:,} messages a second (env_server.max_messages_a_second)"
        self._limit = limit
        self._since = 0.0
        self._counts: Counter[Hashable] = Counter()

    def is_exceeded_by(self, client: Hashable) -> bool:
        now = time.monotonic()
        if now - self._since >= 1:
            self._since = now
            self._counts.clear()
        self._counts[client] += 1
        return self._counts[client] > self._limit


class Limits:
    """ASGI middleware. Uvicorn itself limits the size of a WebSocket message."""

    def __init__(self, app: ASGIApp, settings: EnvServerSettings) -> None:
        self._app = app
        self._settings = settings
        self._rate = RateLimit(settings.max_messages_a_second)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            if scope["path"] != "/ws":
                return await send({"type": "websocket.close"})
            socket = _Socket(receive, send, self._rate, self._settings.idle_seconds)
            receive, send = socket.receive, socket.send
        elif scope["type"] == "http":
            try:
                body = await self._admit(scope, receive)
            except OverLimit as refusal:
                return await refusal.response(scope, receive, send)
            receive = _replaying(body, receive)
        return await self._app(scope, receive, send)

    async def _admit(self, scope: Scope, receive: Receive) -> bytes:
        if self._rate.is_exceeded_by((scope.get("client") or [None])[0]):
            raise OverLimit(429, self._rate.problem)
        limit = self._settings.max_message_bytes
        declared = int(Headers(scope=scope).get("content-length", 0))
        body, more = bytearray(), True
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while more and max(declared, len(body)) <= limit:
                    message = await receive()
                    body += message.get("body", b"")
                    more = message.get("more_body", False)
        except TimeoutError:
            raise OverLimit(408, f"the request did not arrive in {BODY_SECONDS} s") from None
        if max(declared, len(body)) > limit:
            raise OverLimit(413, f"larger than {limit:,} bytes (env_server.max_message_bytes)")
        return bytes(body)


def _replaying(body: bytes, receive: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay


class _Socket:
    """A refused message costs neither a turn nor the session.

    OpenEnv's own `session_timeout` is not used: it frees a slot but leaves its socket playing.
    """

    def __init__(self, receive: Receive, send: Send, rate: RateLimit, idle_seconds: float) -> None:
        self._receive = receive
        self._send = send
        self._rate = rate
        self._idle_seconds = idle_seconds
        self._is_gone = False

    async def receive(self) -> Message:
        while not self._is_gone:
            await asyncio.sleep(0)  # a client with a backlog must not hold up the others
            try:
                async with asyncio.timeout(self._idle_seconds):
                    message = await self._receive()
            except TimeoutError:
                problem = f"silent for {self._idle_seconds:g} s (env_server.idle_seconds)"
                await self.send({"type": "websocket.close", "code": 1001, "reason": problem})
                break
            if message["type"] != "websocket.receive":
                return message
            if self._rate.is_exceeded_by(self):
                await self._refuse(self._rate.problem, "RATE_LIMITED")
            elif (text := _well_formed(message.get("text"))) is None:
                await self._refuse(_SHAPE, "INVALID_JSON")
            else:
                return {**message, "text": text}
        self._is_gone = True
        return _GONE

    async def send(self, message: Message) -> None:
        if self._is_gone:
            return
        try:
            async with asyncio.timeout(self._idle_seconds):
                await self._send(message)
        except (OSError, RuntimeError):  # it has left, or has stopped reading
            self._is_gone = True

    async def _refuse(self, problem: str, code: str) -> None:
        error = {"type": "error", "data": {"message": problem, "code": code}}
        await self.send({"type": "websocket.send", "text": json.dumps(error)})


def _well_formed(text: str | None) -> str | None:
    try:
        match json.loads(text or ""):
            case {"type": "step", "data": {"type": list() | dict()} as action}:
                # OpenEnv trips over such a field before the action can be scored.
                return json.dumps({"type": "step", "data": {"text": action_text(action)}})
            case {"type": "reset" | "step" | "mcp", "data": dict(), **rest} if not rest:
                return text
            case {"type": "reset" | "state" | "close", **rest} if not rest:
                return text
    except (ValueError, RecursionError):
        pass
    return None
