"""The adapter that is being trained, as a policy for an evaluation."""

from __future__ import annotations

import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager
from pathlib import Path

from ..chat import ChatFormat
from ..config import Config
from ..inference.client import POLICY_PREFIX, RolloutServer, ServerError
from ..rollout import Sampled
from .base import PolicyError, TurnPolicy
from .tokens import SeededSampler, TokenPolicy

# Samples from the trainer's own model, at the temperature given.
OwnSampler = Callable[[float], AbstractContextManager[SeededSampler]]


@asynccontextmanager
async def own_policy(
    name: str, own_sampler: OwnSampler, chat: ChatFormat, config: Config
) -> AsyncIterator[TurnPolicy]:
    with own_sampler(config.eval.temperature) as sample:
        yield _policy(name, sample, chat, config)


@asynccontextmanager
async def served_policy(
    name: str, adapter: Path | None, chat: ChatFormat, config: Config
) -> AsyncIterator[TurnPolicy]:
    """The adapter, in a slot of its own that the trainer's swaps pass by, or the base model."""
    served = f"{POLICY_PREFIX}dev-{secrets.token_hex(4)}" if adapter else config.model.name
    server = RolloutServer(config.server)
    if adapter:
        server.load(served, adapter)
    try:
        async with server.sampler(chat.end_tokens, config.eval.temperature) as sampler:

            async def sample(ids: list[int], max_tokens: int, seed: int) -> Sampled:
                try:
                    return await sampler.sample(served, ids, max_tokens, seed)
                except ServerError as error:
                    raise PolicyError(str(error)) from None

            yield _policy(name, sample, chat, config)
    finally:
        if adapter:
            server.unload(served)


def _policy(name: str, sample: SeededSampler, chat: ChatFormat, config: Config) -> TurnPolicy:
    limits = config.episode
    sampling = {"temperature": config.eval.temperature, "max_tokens": limits.max_turn_tokens}
    return TokenPolicy(name, chat, sample, limits, sampling)
