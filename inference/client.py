"""The client of the rollout server: its adapters, its settings, and turns as token ids."""

from __future__ import annotations

import math
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
import requests

from ..config import ServerSettings
from ..rollout import Sampled
from ..support.errors import VivekaError
from ..support.retries import retried

POLICY_PREFIX = "trl-policy-"  # of the adapters that a trainer loads
HEALTH_SECONDS = 5
_REQUEST_SECONDS = 60
_REASON_LETTERS = 800  # vLLM names the modules that it cannot adapt last, after the path
RETRIES = 2  # of a request whose connection broke


class ServerError(VivekaError):
    """The server gave no usable turn. That says nothing about the model, so it is never scored."""


class ServerRefusal(VivekaError):
    """The server answered, with an error."""

    def __init__(self, call: str, response: requests.Response) -> None:
        try:
            reason = str(response.json()["error"]["message"])
        except (ValueError, LookupError, TypeError):
            reason = response.text
        super().__init__(f"{call} gave HTTP {response.status_code}: {reason[:_REASON_LETTERS]!r}")
        self.status = response.status_code


@dataclass(frozen=True)
class RolloutServer:
    """Its calls block, but for those of its sampler. They raise VivekaError."""

    settings: ServerSettings

    def is_healthy(self) -> bool:
        with suppress(VivekaError):
            return self.call(
                "GET", "/health", None, min(HEALTH_SECONDS, self.settings.wait_seconds)
            ).ok
        return False

    def models(self, seconds: float = _REQUEST_SECONDS) -> Any:
        return self.call("GET", "/v1/models", seconds=seconds).json()["data"]

    def launch_settings(self) -> Any:
        return self.call("GET", "/server_info?config_format=json").json()["vllm_config"]

    def adapters(self, seconds: float = _REQUEST_SECONDS) -> dict[str, Path]:
        """The folder of each one that a trainer has loaded, by name."""
        loaded = (model for model in self.models(seconds) if model.get("parent"))
        return {m["id"]: Path(m["root"]) for m in loaded if m["id"].startswith(POLICY_PREFIX)}

    def load(self, name: str, folder: Path, seconds: float | None = None) -> None:
        files = {"lora_name": name, "lora_path": str(folder.resolve())}
        self.call("POST", "/v1/load_lora_adapter", files, seconds or self.settings.request_seconds)

    def unload(self, name: str) -> None:
        with suppress(VivekaError):  # a restarted server never had it
            self.call("POST", "/v1/unload_lora_adapter", {"lora_name": name})

    def reset(self) -> None:
        """Undoes what an earlier run left behind."""
        self.call("POST", "/resume")
        for name in self.adapters():
            self.unload(name)
        # vLLM keys its cache on an adapter's name and path, and both may now get other weights.
        answer = self.call("POST", "/reset_prefix_cache?reset_running_requests=true")
        if not answer.json()["success"]:
            raise VivekaError(
                f"the server at {self.settings.url} cannot clear its cache; restart it"
            )

    @asynccontextmanager
    async def sampler(
        self, ends: Collection[int], temperature: float
    ) -> AsyncIterator[ServerSampler]:
        async with aiohttp.ClientSession() as session:
            yield ServerSampler(session, self.settings, ends, temperature)

    def call(
        self, method: str, route: str, body: Any = None, seconds: float = _REQUEST_SECONDS
    ) -> requests.Response:
        url = self.settings.url + route
        try:
            response = requests.request(method, url, json=body, timeout=seconds)
        except requests.RequestException as error:
            raise VivekaError(f"{method} {url} got no answer ({type(error).__name__})") from None
        if not response.ok:
            raise ServerRefusal(f"{method} {url}", response)
        return response


@dataclass(frozen=True)
class ServerSampler:
    session: aiohttp.ClientSession
    server: ServerSettings
    end_tokens: Collection[int]
    temperature: float

    async def sample(self, model: str, ids: list[int], max_tokens: int, seed: int) -> Sampled:
        """One turn from `model`, which is the base model's name or an adapter's."""
        request = {
            "model": model,
            "prompt": ids,
            "max_tokens": max_tokens,
            "temperature": self.temperature,
            # Left out, these would come from the model's own generation config, and the server
            # would sample from a distribution that the trainer does not compute.
            "top_p": 1.0,
            "top_k": 0,
            "repetition_penalty": 1.0,
            "seed": seed,
            "stop_token_ids": sorted(self.end_tokens),
            "logprobs": 0,
            "return_token_ids": True,
        }
        try:
            answer = await self._complete(request)
        except TimeoutError:
            seconds = self.server.request_seconds
            raise ServerError(f"no answer in {seconds:g} s (server.request_seconds)") from None
        except (aiohttp.ClientError, ValueError) as error:
            raise ServerError(f"{type(error).__name__}: {error}") from None
        try:
            return self._turn(answer["choices"][0], max_tokens)
        except (LookupError, TypeError, ValueError) as error:
            raise ServerError(f"unusable answer: {error!r}") from None

    async def serves(self, model: str) -> bool:
        timeout = aiohttp.ClientTimeout(total=self.server.request_seconds)
        try:
            async with self.session.get(
                f"{self.server.url}/v1/models", timeout=timeout
            ) as response:
                return any(served["id"] == model for served in (await response.json())["data"])
        except (TimeoutError, aiohttp.ClientError, ValueError, LookupError):
            return False

    async def _complete(self, request: dict[str, Any]) -> Any:
        """A server may close an idle connection just as it is used again: vLLM does after 5 s.

        The pool's other connections fell idle with that one, so each retry opens its own.
        """
        failures = 0

        async def post() -> Any:
            async with aiohttp.ClientSession() if failures else nullcontext(self.session) as via:
                return await self._post(via, request)

        def pause_after(error: BaseException) -> float | None:
            nonlocal failures
            failures += 1
            broke = isinstance(error, aiohttp.ClientConnectionError | aiohttp.ClientPayloadError)
            return 0 if broke and failures <= RETRIES and not self.session.closed else None

        return await retried(post, pause_after)

    async def _post(self, session: aiohttp.ClientSession, request: dict[str, Any]) -> Any:
        url = f"{self.server.url}/v1/completions"
        timeout = aiohttp.ClientTimeout(total=self.server.request_seconds)
        async with session.post(url, json=request, timeout=timeout) as response:
            if response.status != 200:
                raise ServerError(f"HTTP {response.status}: {(await response.text())[:300]!r}")
            return await response.json()

    def _turn(self, choice: dict[str, Any], max_tokens: int) -> Sampled:
        ids, logprobs = choice["token_ids"], choice["logprobs"]["token_logprobs"]
        if len(ids) > max_tokens or (len(ids) < max_tokens and ids[-1] not in self.end_tokens):
            raise ValueError(f"stopped after {len(ids)} of {max_tokens} tokens, with no end token")
        if len(logprobs) != len(ids) or not all(map(math.isfinite, logprobs)):
            raise ValueError("log-probabilities are missing or not finite")
        return Sampled(ids, logprobs)
