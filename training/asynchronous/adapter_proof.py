"""Proof that the server computes what the trainer does, with an adapter that is not zero.

A fresh adapter is zero, and vLLM passes in silence over a layer that it cannot match. So the
server samples from a random adapter, in which every kind of layer has been made to matter.
"""

from __future__ import annotations

import asyncio
import math
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

import torch
from peft.tuners.lora import LoraLayer
from torch import Tensor
from transformers import AutoTokenizer
from trl.trainer.utils import add_fused_lm_head

from ...config import Config
from ...inference.client import RolloutServer, ServerError
from ...rollout import Sampled
from ...support.errors import VivekaError
from .served_turns import ServedTurns

# A gap is the mean difference between two log-probabilities of the same sampled tokens.
ROUNDING_GAP = {"torch.float32": 0.01, "torch.float16": 0.05, "torch.bfloat16": 0.2}  # at most
EFFECT = 0.4  # the gap that the random adapter is made to open
TEMPERATURE = 2.0  # not the run's: near 0, every sampled token is certain under any weights
TOKENS, TURNS_AT_ONCE, TURN_TOKENS, OPENING_TOKENS = 64, 8, 8, 24
# A strength is the size of a layer's change, against that of its own weights.
FIRST_STRENGTH, MOST_STRENGTH, ADJUSTMENTS = 0.1, 4.0, 3

_OTHER_SERVER = "Start it again with serve.sh, or try another server.engine or model.name"

Strengths = Mapping[str, float]  # by kind of layer, such as q_proj; one that is left out is zero


def prove_adapters_apply(
    model: Any, config: Config, text: str, serving: Callable[[], AbstractContextManager[str]]
) -> str:
    """Returns a line that says what was found, or raises. `model` is left as it was.

    `serving` gives the server the model's present adapter for a while, and yields its name.
    """
    opening = AutoTokenizer.from_pretrained(config.model.name)(text).input_ids[:OPENING_TOKENS]
    # The two need not be the same, if model.dtype is auto.
    served_dtype = RolloutServer(config.server).launch_settings()["model_config"]["dtype"]
    limit = max(ROUNDING_GAP[str(model.dtype)], ROUNDING_GAP[served_dtype])
    with _borrowed(model) as adapter:
        base = asyncio.run(_sample(config.model.name, opening, model, config))
        without = adapter.score(base, {})
        if not (rounding := _gap(base.logprobs, without)) <= limit:
            raise VivekaError(
                "the server's model is not the trainer's: with no adapter, their log-probabilities "
                f"differ by {rounding:.3f} a token, and rounding explains at most {limit}. If "
                f"{config.model.name} has changed since the server started, start it again. If "
                "not, try another model.dtype or server.engine"
            )
        strengths = {kind: _strength(adapter, kind, base, without) for kind in adapter.kinds}
        adapter.set(strengths)
        with serving() as name:
            served = asyncio.run(_sample(name, opening, model, config))
        return _verdict(adapter, strengths, served, limit, faint=max(2 * rounding, limit / 4))


def _strength(adapter: _RandomAdapter, kind: str, base: ServedTurns, without: Tensor) -> float:
    """Models differ a hundredfold in how much a kind matters, so it is found by trial."""
    strength, wanted = FIRST_STRENGTH, EFFECT / math.sqrt(len(adapter.kinds))
    for _ in range(ADJUSTMENTS):
        effect = _gap(adapter.score(base, {kind: strength}), without)
        factor = wanted / max(effect, wanted / 4)
        strength = min(strength * factor, MOST_STRENGTH)
        if 0.5 < factor < 2:
            break
    return strength


def _verdict(
    adapter: _RandomAdapter, strengths: Strengths, served: ServedTurns, limit: float, faint: float
) -> str:
    """A difference below `faint` could be rounding, so nothing is concluded from it."""

    @cache
    def leaving_out(*kinds: str) -> Tensor:
        return adapter.score(served, {k: s for k, s in strengths.items() if k not in kinds})

    def gap_without(*kinds: str) -> float:
        return _gap(served.logprobs, leaving_out(*kinds))

    gap, from_base = gap_without(), gap_without(*strengths)
    found = (
        f"with a random adapter, its log-probabilities are {gap:.3f} a token from the trainer's "
        f"and {from_base:.3f} from the base model's"
    )
    unseen = [kind for kind in strengths if _gap(leaving_out(), leaving_out(kind)) < faint]
    is_clear = _gap(leaving_out(), leaving_out(*strengths)) > 2 * faint
    if (
        gap <= limit
        and all(gap < gap_without(kind) for kind in strengths if kind not in unseen)
        and (gap < from_base / 2 or not is_clear)
    ):
        if not is_clear:
            return f"Could not tell whether the server applies adapters: {found}"
        caveat = f" ({', '.join(unseen)} had too little effect to check)" if unseen else ""
        return f"The server applies adapters: {found}{caveat}"

    explained = min(2 * faint, gap / 2)
    if from_base < explained:
        raise VivekaError(f"the server ignores adapters: {found}. {_OTHER_SERVER}")
    ignored: list[str] = []
    while others := [kind for kind in strengths if kind not in ignored]:
        ignored.append(min(others, key=lambda kind: gap_without(*ignored, kind)))
        if gap_without(*ignored) < explained:
            raise VivekaError(
                f"the server does not apply an adapter to {', '.join(sorted(ignored))}: {found}. "
                "Name only the other layers in train.lora_targets, or try another server.engine"
            )
    raise VivekaError(f"the server applies adapters wrongly: {found}. {_OTHER_SERVER}")


def _gap(first: Tensor, second: Tensor) -> float:
    return (first - second).abs().mean().item()


async def _sample(name: str, opening: list[int], model: Any, config: Config) -> ServedTurns:
    draws, turns = random.Random(0), list[tuple[list[int], Sampled]]()
    ordinary_ids = range(model.get_input_embeddings().num_embeddings // 2)
    ends = model.generation_config.eos_token_id
    async with RolloutServer(config.server).sampler(ends, TEMPERATURE) as sampler:
        while sum(len(turn.ids) for _, turn in turns) < TOKENS:
            # The random ids leave even a sure model in doubt about what comes next.
            prompts = [opening + draws.choices(ordinary_ids, k=3) for _ in range(TURNS_AT_ONCE)]
            asked = (sampler.sample(name, p, TURN_TOKENS, draws.getrandbits(32)) for p in prompts)
            try:
                turns += zip(prompts, await asyncio.gather(*asked), strict=True)
            except ServerError as error:
                raise VivekaError(f"the server could not sample from {name}: {error}") from None
    return ServedTurns.of(turns, config.episode.max_total_tokens)


class _RandomAdapter:
    """It stands in the place of the model's own."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._factors: list[tuple[str, Tensor, Tensor]] = []  # kind, weight, value at strength 1
        generator = torch.Generator().manual_seed(0)
        for path, layer in model.named_modules():
            if isinstance(layer, LoraLayer) and isinstance(layer, torch.nn.Module):
                (scaling,), (rank,) = layer.scaling.values(), layer.r.values()
                size = next(layer.get_base_layer().parameters()).std().item()
                deviation = math.sqrt(size / (scaling * math.sqrt(rank)))
                for name, weight in layer.named_parameters():
                    if name.startswith("lora_"):
                        draw = deviation * torch.randn(weight.shape, generator=generator)
                        self._factors.append((path.rpartition(".")[2], weight, draw.to(weight)))
        self.kinds = sorted({kind for kind, _, _ in self._factors})

    def set(self, strengths: Strengths) -> None:
        for kind, weight, draw in self._factors:
            weight.copy_(draw * math.sqrt(strengths.get(kind, 0)))

    def score(self, served: ServedTurns, strengths: Strengths) -> Tensor:
        self.set(strengths)
        return served.scored_by(self._model)


@contextmanager
def _borrowed(model: Any) -> Iterator[_RandomAdapter]:
    base = model.get_base_model()
    forward, modes = base.forward, {module: module.training for module in model.modules()}
    own = {weight: weight.detach().clone() for weight in model.parameters() if weight.requires_grad}
    with torch.no_grad():
        try:
            model.eval()
            add_fused_lm_head(base, TEMPERATURE)
            yield _RandomAdapter(model)
        finally:
            base.forward = forward
            for module, mode in modes.items():
                module.training = mode
            for weight, value in own.items():
                weight.copy_(value)
