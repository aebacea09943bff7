"""Sample turns, as token ids, from a rollout server."""

from __future__ import annotations

import math
from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import aiohttp

from ..config import ServerSettings
from ..rollout import Sampled
from ..support.errors import VivekaError

RETRIES = 2  # of a request whose connection broke


class ServerError(VivekaError):
    """The server gave no usable turn. That says nothing about the model, so it is never scored."""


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
        retries = 0
        while True:
            try:
                async with aiohttp.ClientSession() if retries else nullcontext(self.session) as via:
                    return await self._post(via, request)
            except (aiohttp.ClientConnectionError, aiohttp.ClientPayloadError):
                if retries == RETRIES or self.session.closed:
                    raise
                retries += 1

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
