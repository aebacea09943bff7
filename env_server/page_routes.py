"""Gradio also serves, stores and fetches files. Only what this page needs is let through."""

from __future__ import annotations

import json
import re

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .limits import OverLimit

_EVENTS = "/gradio_api/queue/join"
_READS = re.compile(
    r"/|/config|/theme\.css|/favicon\.ico|/(assets|static|svelte)(/[\w@-][\w@.-]*)+"
    r"|/gradio_api/(queue/data|heartbeat/\w+)"
)
_ONLY_THIS_SERVER = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"


class PageRoutes:
    """ASGI middleware, inside `Limits`, which has read the body already."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["content-security-policy"] = _ONLY_THIS_SERVER
            await send(message)

        try:
            if scope["type"] == "http":
                _check(scope)
        except OverLimit as refusal:
            return await refusal.response(scope, receive, send)
        return await self._app(scope, receive, send_with_policy)


def _check(scope: Scope) -> None:
    method, path = scope["method"], scope["path"]
    if (method, path) == ("POST", _EVENTS):
        if not _holds_plain_values(scope["viveka.body"]):
            raise OverLimit(400, "the page's fields take only text, numbers and true or false")
    elif method not in ("GET", "HEAD") or not _READS.fullmatch(path):
        raise OverLimit(404, "no such route; /openapi.json lists them, and episodes are on /ws")
    elif b"deep_link" in scope["query_string"]:  # Gradio would look for a saved session on disk
        raise OverLimit(404, "the page keeps no saved sessions")


def _holds_plain_values(body: bytes) -> bool:
    """Gradio takes an object in any field for a file, and may go and fetch it."""
    try:
        values = json.loads(body)["data"]
    except (ValueError, RecursionError, TypeError, KeyError):
        return False
    return isinstance(values, list) and not any(isinstance(v, dict | list) for v in values)
