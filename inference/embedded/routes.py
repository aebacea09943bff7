"""The embedded server: the few vLLM routes that training uses."""

from __future__ import annotations

import asyncio
import os
import random
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from transformers.utils.logging import disable_progress_bar

from ...config import Config
from ...support.errors import InputError
from ..launch import LOGPROBS_MODE, adapter_slots, max_lora_rank, model_folder
from .adapters import Adapter
from .engine import Engine, Generation
from .model import ServedModel


class CompletionRequest(BaseModel):
    """A field or value that is not implemented is refused, never ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    model: str
    prompt: Annotated[list[NonNegativeInt], Field(min_length=1, fail_fast=True)]
    max_tokens: PositiveInt = 16
    temperature: NonNegativeFloat = 1.0
    seed: int | None = None
    stop_token_ids: list[int] = []
    cache_salt: str = ""
    logprobs: Literal[0] | None = None
    return_token_ids: bool = True
    return_tokens_as_token_ids: bool = True
    n: Literal[1] = 1
    top_k: Literal[0, -1] = 0
    top_p: Annotated[float, Field(ge=1, le=1)] = 1.0
    repetition_penalty: Annotated[float, Field(ge=1, le=1)] = 1.0


class UnloadRequest(BaseModel):
    lora_name: Annotated[str, Field(min_length=1)]


class LoadRequest(UnloadRequest):
    lora_path: Annotated[str, Field(min_length=1)]


class Routes:
    def __init__(self, config: Config, dtype: str, model: ServedModel, engine: Engine) -> None:
        self._config = config
        self._dtype = dtype
        self._model = model
        self._engine = engine
        self._policies: dict[str, Adapter | None] = {config.model.name: None}

    def app(self) -> FastAPI:
        app = FastAPI(openapi_url=None)
        app.get("/health")(lambda: None)
        app.get("/v1/models")(self.models)
        app.get("/server_info")(self.server_info)
        app.get("/metrics", response_class=PlainTextResponse)(self.metrics)
        app.post("/pause")(lambda: self._engine.set_paused(True))
        app.post("/resume")(lambda: self._engine.set_paused(False))
        app.post("/reset_prefix_cache")(self.reset_prefix_cache)
        app.post("/v1/load_lora_adapter")(self.load_adapter)
        app.post("/v1/unload_lora_adapter")(self.unload_adapter)
        app.post("/v1/completions")(self.complete)
        app.exception_handler(HTTPException)(_error)
        app.exception_handler(RequestValidationError)(_invalid)
        return app

    async def models(self) -> dict[str, Any]:
        base = self._config.model.name
        cards = [
            {"id": name, "parent": base, "root": str(adapter.folder), "max_model_len": None}
            if adapter
            else {"id": name, "parent": None, "max_model_len": self._model.max_length}
            for name, adapter in self._policies.items()
        ]
        return {"object": "list", "data": cards}

    async def server_info(self) -> dict[str, Any]:
        config = self._config
        return {
            "vllm_config": {
                "model_config": {
                    "model": model_folder(config) or config.model.name,
                    "dtype": f"torch.{self._dtype}",
                    "max_model_len": self._model.max_length,
                    "logprobs_mode": LOGPROBS_MODE,
                },
                "lora_config": {
                    "max_lora_rank": max_lora_rank(config),
                    "max_loras": adapter_slots(config),
                },
                "parallel_config": {"data_parallel_size": 1},
            }
        }

    async def metrics(self) -> str:
        values = self._engine.metrics().items()
        return "".join(f'vllm:{name}{{engine="0"}} {value}\n' for name, value in values)

    async def reset_prefix_cache(self) -> dict[str, bool]:
        self._engine.clear_cache()
        return {"success": True}

    async def load_adapter(self, body: LoadRequest) -> None:
        if body.lora_name in self._policies:
            raise HTTPException(400, f"the name {body.lora_name!r} is already in use")
        try:
            self._policies[body.lora_name] = self._model.adapters.read(Path(body.lora_path))
        except OSError as error:
            raise HTTPException(404, str(error)) from None
        except InputError as error:
            raise HTTPException(400, str(error)) from None

    async def unload_adapter(self, body: UnloadRequest) -> None:
        """Requests in flight keep the adapter until they finish."""
        if not self._policies.get(body.lora_name):
            raise HTTPException(404, f"no adapter is named {body.lora_name!r}")
        del self._policies[body.lora_name]

    async def complete(self, body: CompletionRequest, request: Request) -> dict[str, Any]:
        generation = self._generation(body)
        self._engine.submit(generation)
        # The body has been read, so the only message left to receive is a disconnect.
        hangup: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
        finished = asyncio.wrap_future(generation.finished)
        try:
            await asyncio.wait([finished, hangup], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:  # Ctrl-C; otherwise each open request logs a traceback
            raise HTTPException(503, "the server is stopping") from None
        finally:
            hangup.cancel()
            finished.cancel()
        if finished.cancelled():
            raise HTTPException(499, "the client has gone")
        if error := finished.exception():
            raise HTTPException(500, f"generation failed: {error}")
        tokens = generation.tokens[len(body.prompt) :]
        choice = {
            "index": 0,
            "text": self._model.tokenizer.decode(tokens, skip_special_tokens=True),
            "token_ids": tokens,
            "logprobs": None if body.logprobs is None else {"token_logprobs": generation.logprobs},
            "finish_reason": finished.result(),
        }
        usage = {"prompt_tokens": len(body.prompt), "completion_tokens": len(tokens)}
        return {"model": body.model, "choices": [choice], "usage": usage}

    def _generation(self, body: CompletionRequest) -> Generation:
        model = self._model
        if body.model not in self._policies:
            raise HTTPException(404, f"no model or adapter is named {body.model!r}")
        if len(body.prompt) >= model.max_length:
            raise HTTPException(400, f"a prompt must be shorter than {model.max_length} tokens")
        if max(body.prompt) >= model.vocabulary:
            raise HTTPException(400, f"token {max(body.prompt)} is not in the vocabulary")
        return Generation(
            tokens=list(body.prompt),
            max_length=min(len(body.prompt) + body.max_tokens, model.max_length),
            temperature=body.temperature,
            stop_tokens={*model.end_tokens, *body.stop_token_ids},
            rng=random.Random(body.seed),
            adapter=self._policies[body.model],
            salt=body.cache_salt,
        )


def serve(config: Config, dtype: str, device: str) -> None:
    if "OMP_NUM_THREADS" not in os.environ:
        # The trainer needs the other half, and threads that wait for a busy core stall both.
        torch.set_num_threads(max(1, torch.get_num_threads() // 2))
    disable_progress_bar()
    model = ServedModel(config, dtype, device)
    engine = Engine(model, config.server.max_sequences)
    print(f"Serving at {config.server.url}; Ctrl-C stops it", flush=True)
    try:
        uvicorn.run(
            Routes(config, dtype, model, engine).app(),
            host=config.server.host,
            port=config.server.port,
            log_level="warning",
            timeout_keep_alive=75,  # longer than clients keep a connection, so they close first
            timeout_graceful_shutdown=1,
        )
    finally:
        engine.stop()


async def _error(_: Request, error: HTTPException) -> JSONResponse:
    body = {"error": {"message": error.detail, "code": error.status_code}}
    return JSONResponse(body, error.status_code)


async def _invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    faults = (f"{'.'.join(map(str, f['loc']))}: {f['msg']}" for f in error.errors()[:5])
    return await _error(request, HTTPException(400, "; ".join(faults)))
