"""OpenEnv's routes and the web page as one application."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from openenv.core.env_server.http_server import HTTPEnvServer

from ..config import Config
from ..policies.base import TurnPolicy
from ..support.errors import InputError
from ..support.terminal import one_line
from .limits import Limits
from .origins import OwnOriginOnly
from .page.routes import add_page
from .session import Session
from .tasks import Tasks
from .wire import NAME, VivekaAction, VivekaObservation, VivekaState

OPENENV_API_VERSION = "1.0.0"
_NO_ROUTE = "no such route; /openapi.json lists them, and episodes are on /ws"


def build_app(config: Config, task_key: bytes, model: TurnPolicy | None) -> FastAPI:
    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with model or contextlib.nullcontext():
            yield

    # FastAPI's documentation pages are left out, because they load scripts from elsewhere.
    app = FastAPI(
        title="Viveka",
        version=OPENENV_API_VERSION,
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        exception_handlers={InputError: _bad_input, RequestValidationError: _bad_shape},
    )
    app.add_middleware(Limits, settings=config.env_server)
    app.add_middleware(OwnOriginOnly, host=config.env_server.host)
    # It comes before OpenEnv's own, which would hand out slots that no connection owns.
    app.post("/mcp", include_in_schema=False)(_no_tools)
    app.get("/web", include_in_schema=False)(lambda: RedirectResponse("./"))  # a Space opens this
    HTTPEnvServer(
        partial(Session, Tasks(config, task_key), config),
        VivekaAction,
        VivekaObservation,
        max_concurrent_envs=config.env_server.max_sessions,
        env_name=NAME,
        state_cls=VivekaState,
    ).register_routes(app)
    add_page(app, config, model)
    app.mount("/", JSONResponse({"detail": _NO_ROUTE}, 404))
    return app


async def _no_tools() -> dict[str, Any]:
    error = {"code": -32601, "message": "Viveka has no MCP tools; play episodes on /ws"}
    return {"jsonrpc": "2.0", "id": None, "error": error}


async def _bad_input(_: Request, error: InputError) -> JSONResponse:
    return JSONResponse({"detail": one_line(str(error))}, 400)


async def _bad_shape(_: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer quotes the request back, and fails on one that holds NaN."""
    faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
    return JSONResponse({"detail": one_line("; ".join(faults))}, 422)
