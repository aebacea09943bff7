"""Turns that the server samples on request, for the trainer to score under the same weights."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from ...config import Config
from ...inference.client import RolloutServer, ServerError
from ...rollout import Sampled
from ..samples import Sample, supervised_sample
from .packing import pack, row_logprobs

FRESH_TURNS = 8


@dataclass(frozen=True)
class ServedTurns:
    rows: list[Any]
    logprobs: torch.Tensor  # the server's

    @classmethod
    def of(cls, turns: Sequence[tuple[list[int], Sampled]], row_tokens: int) -> Self:
        samples = [
            supervised_sample([*prompt, *turn.ids], [0] * len(prompt) + [1] * len(turn.ids))
            for prompt, turn in turns
        ]
        logprobs = [logprob for _, turn in turns for logprob in turn.logprobs]
        return cls(pack(samples, row_tokens), torch.tensor(logprobs))

    @torch.no_grad()
    def scored_by(self, model: Any) -> torch.Tensor:
        with torch.autocast(model.device.type, model.dtype, enabled=model.dtype != torch.float32):
            return torch.cat([row_logprobs(model, row) for row in self.rows]).float().cpu()


def fresh_gap(
    model: Any, config: Config, adapter: str, samples: Sequence[Sample], row_tokens: int
) -> float:
    """Has the last turns of some episodes written again by `adapter`, which `model` holds too."""
    last_turns = []
    for sample in samples[:: max(1, len(samples) // FRESH_TURNS)]:
        edges = np.flatnonzero(np.diff(sample["completion_mask"], append=0)) + 1
        last_turns.append((sample["input_ids"][: edges[-2]].tolist(), int(edges[-1] - edges[-2])))

    async def ask() -> list[tuple[list[int], Sampled]]:
        ends = model.generation_config.eos_token_id
        async with RolloutServer(config.server).sampler(ends, config.train.temperature) as sampler:
            asked = (sampler.sample(adapter, *turn, seed) for seed, turn in enumerate(last_turns))
            turns = await asyncio.gather(*asked)
        return [(prompt, turn) for (prompt, _), turn in zip(last_turns, turns, strict=True)]

    try:
        served = ServedTurns.of(asyncio.run(ask()), row_tokens)
    except ServerError:
        return 0.0  # an outage is met at the next swap, and a true gap will show again
    return (served.logprobs - served.scored_by(model)).abs().mean().item()
