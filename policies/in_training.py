"""The adapter that is being trained, as a policy for an evaluation."""

from __future__ import annotations

import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager, suppress
from pathlib import Path

import aiohttp

from ..config import Config
from ..inference.check import POLICY_PREFIX, call_server
from ..inference.sampler import ServerError, ServerSampler
from ..rollout import ChatFormat, Sampled
from ..support.errors import VivekaError
from .base import Policy, PolicyError
from .tokens import SeededSampler, TokenPolicy

# Samples from the trainer's own model, at the temperature given.
OwnSampler = Callable[[float], AbstractContextManager[SeededSampler]]


@asynccontextmanager
async def own_policy(
    name: str, own_sampler: OwnSampler, chat: ChatFormat, config: Config
) -> AsyncIterator[Policy]:
    with own_sampler(config.eval.temperature) as sample:
        yield _policy(name, sample, chat, config)


@asynccontextmanager
async def served_policy(
    name: str, adapter: Path | None, chat: ChatFormat, config: Config
) -> AsyncIterator[Policy]:
    """The adapter, in a slot of its own that the trainer's swaps pass by, or the base model."""
    served = f"{POLICY_PREFIX}dev-{secrets.token_hex(4)}" if adapter else config.model.name
    if adapter:
        files = {"lora_name": served, "lora_path": str(adapter.resolve())}
        call_server(config, "POST", "/v1/load_lora_adapter", files)
    temperature = config.eval.temperature
    try:
        async with aiohttp.ClientSession() as session:
            sampler = ServerSampler(session, config.server, chat.end_tokens, temperature)

            async def sample(ids: list[int], max_tokens: int, seed: int) -> Sampled:
                try:
                    return await sampler.sample(served, ids, max_tokens, seed)
                except ServerError as error:
                    raise PolicyError(str(error)) from None

            yield _policy(name, sample, chat, config)
    finally:
        with suppress(VivekaError):  # the next run clears what a lost server leaves
            if adapter:
                call_server(config, "POST", "/v1/unload_lora_adapter", {"lora_name": served})


def _policy(name: str, sample: SeededSampler, chat: ChatFormat, config: Config) -> Policy:
    limits = config.episode
    sampling = {"temperature": config.eval.temperature, "max_tokens": limits.max_turn_tokens}
    return TokenPolicy(name, chat, sample, limits, sampling)
