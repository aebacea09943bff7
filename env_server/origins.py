"""A page from another site must not act through the browser of someone who can reach the server."""

from __future__ import annotations

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_REFUSAL = (
    "a browser may send this only from the server's own page. To open that page by another name "
    "than localhost, use https or set env_server.host"
)


class OwnOriginOnly:
    """ASGI middleware. A program that is no browser sends neither header, and passes."""

    def __init__(self, app: ASGIApp, host: str) -> None:
        self._app = app
        self._is_private = is_loopback(host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        only_reads = scope["type"] == "lifespan" or scope.get("method") in ("GET", "HEAD")
        if only_reads or self._is_own(Headers(scope=scope)):
            return await self._app(scope, receive, send)
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close"})
        return await JSONResponse({"detail": _REFUSAL}, 403)(scope, receive, send)

    def _is_own(self, headers: Headers) -> bool:
        if "sec-fetch-site" in headers:  # sent only to https and to loopback, and never forged
            return headers["sec-fetch-site"] == "same-origin"
        if "origin" not in headers:
            return True
        try:
            origin = urlsplit(headers["origin"])
        except ValueError:
            return False
        # Any site can point its own name at 127.0.0.1, though not with a certificate.
        is_rebound = self._is_private and origin.scheme == "http"
        is_rebound = is_rebound and not is_loopback(origin.hostname or "")
        return origin.netloc == headers.get("host") and not is_rebound


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
