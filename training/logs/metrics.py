"""One optimizer step as one flat row of numbers."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any

import psutil
import torch

from ..role import Role
from ..staleness import StepGroups

GAP = "sampling/sampling_logp_difference/mean"
# A step of demonstrations alone has only the last of these.
_BY_ROW: dict[str, tuple[str, Callable[[Sequence[float]], float]]] = {
    "entropy": ("entropy", fmean),
    "clipped_token_share": ("clip_ratio/region_mean", fmean),
    "masked_token_share": ("sampling/masked_mean", fmean),
    "logprob_gap_mean": (GAP, fmean),
    "logprob_gap_max": ("sampling/sampling_logp_difference/max", max),
    "demonstration_loss": ("demonstration_loss", sum),
}


def step_metrics(
    step: StepGroups,
    role: Role,
    optimizer: Mapping[str, float],
    by_row: Mapping[str, Sequence[float]],
) -> dict[str, float]:
    """`optimizer` and `by_row` are what TRL measured for the step and for each of its rows."""
    episodes = [episode for group in step.all for episode in group.episodes]
    trained = [episode for group in step.trained if group.samples for episode in group.episodes]
    stale = [episode for group in step.stale for episode in group.episodes]
    lags = [step.policy_version - episode["policy_version"] for episode in trained] or [0]
    return {
        "staleness_max": max(lags),
        "staleness_mean": fmean(lags),
        "loss": optimizer["loss"],
        "grad_norm": optimizer["grad_norm"],
        **{name: over(by_row[key]) for name, (key, over) in _BY_ROW.items() if by_row[key]},
        # Over tied groups too: leaving them out would hide both mastery and collapse.
        **role.behaviour(episodes),
        "groups/trained": len(step.trained),
        "groups/demonstrated": len(step.lessons),
        "groups/tied": len(step.tied),
        "groups/stale": len(step.stale),
        "episodes/played": len(episodes),
        "episodes/trained": len(trained),
        "episodes/failed": sum(len(group.failures) for group in step.all),
        "sampled_tokens": _total(episodes, "sampled_tokens"),
        "trained_tokens": _total(trained, "sampled_tokens"),
        "unpacked_tokens": _total(trained, "prompt_tokens") + _total(trained, "sampled_tokens"),
        "stale_tokens": _total(stale, "sampled_tokens"),
        **_memory(),
        "truncated_turns": _total(episodes, "truncated_turns"),
        "truncated_turn_share": (
            _total(episodes, "truncated_turns") / _total(episodes, "sampled_turns")
        ),
    }


def _total(episodes: Sequence[Mapping[str, Any]], key: str) -> int:
    return sum(episode[key] for episode in episodes)


def _memory() -> dict[str, float]:
    """In MiB. The rollout process is the trainer's child."""
    trainer = psutil.Process()
    used = {"trainer": trainer.memory_info().rss}
    if children := multiprocessing.active_children():
        with suppress(psutil.NoSuchProcess):
            used["rollouts"] = sum(psutil.Process(c.pid).memory_info().rss for c in children)
    if torch.cuda.is_initialized():
        used["gpu_peak"] = torch.cuda.max_memory_allocated()
    return {f"memory/{name}": size / 2**20 for name, size in used.items()}
