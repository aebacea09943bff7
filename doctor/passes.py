"""Measure a training pass over made-up episodes: its numbers and its memory."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from ..inference.hardware import has_gpu
from ..training.samples import Sample, supervised_sample
from .findings import Figure
from .random_model import mean_gap
from .workbench import Workbench

FLOAT32_GRADIENT_ERROR, LARGEST_GRADIENT_ERROR = 0.03, 0.5
LARGEST_PEAK = 1.25  # over the estimate
_LOSS_SCALES = (1024, 32, 1)  # float16 takes the first that does not overflow


@dataclass(frozen=True)
class Pass:
    logprobs: Tensor
    gradients: list[Tensor]

    def errors(self, truth: Pass) -> tuple[float, float]:
        """The second is relative, and each weight counts alike, so a small one is not drowned."""
        pairs = zip(self.gradients, truth.gradients, strict=True)
        relative = [((ours - true).norm() / true.norm()).item() for ours, true in pairs]
        return mean_gap(self.logprobs, truth.logprobs), fmean(relative)


def compared(dtype: str, errors: Sequence[float], limits: Sequence[float]) -> list[Figure]:
    names = (f"{dtype} log-probability gap", f"{dtype} gradient error")
    return list(map(Figure, names, errors, limits))


def random_episodes(bench: Workbench, prompt_tokens: int, turn_tokens: int) -> Iterator[Sample]:
    """Random ids with an episode's structure: one prompt, a request for each pair, three turns."""
    draw = partial(random.Random(0).choices, range(bench.shape.vocabulary))
    prompt = draw(k=prompt_tokens)
    turns = ([1.0] * turn_tokens + [0.0] * turn_tokens) * 2 + [1.0] * turn_tokens
    while True:
        opening = prompt + draw(k=turn_tokens)
        for advantage in (1.0, -0.5):
            sample = supervised_sample(opening + draw(k=len(turns)), [0.0] * len(opening) + turns)
            yield sample | {"advantage": advantage}


def differentiate(
    model: Any, samples: Sequence[Sample], parts: Callable[[], Iterator[Tensor]]
) -> Pass:
    """`parts` yields the trained tokens' log-probabilities in order, a graph at a time."""
    advantages = [s["advantage"] for s in samples for _ in range(s["completion_mask"].sum())]
    weights = torch.tensor(advantages, device=model.device) / len(advantages)
    # A new adapter's B is zero, so its A has no gradient.
    trained = [weight for name, weight in model.named_parameters() if "lora_B" in name]
    for scale in _LOSS_SCALES:
        model.zero_grad()
        logprobs = torch.zeros(0)
        for part in parts():
            (scale * weights[len(logprobs) :][: len(part)] * part).sum().backward()
            logprobs = torch.cat([logprobs, part.detach().float().cpu()])
        gradients = [weight.grad.float().cpu() / scale for weight in trained]
        if all(gradient.isfinite().all() for gradient in gradients):
            break
    return Pass(logprobs, gradients)


def peak_bytes(model: Any, work: Callable[[], None]) -> int:
    """The most that tensors took, the model's included."""
    if has_gpu():
        torch.cuda.reset_peak_memory_stats()
        work()
        torch.cuda.synchronize()
        return torch.cuda.max_memory_allocated()
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profile:
        work()
    assert profile.kineto_results is not None
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    changes = (event.nbytes() for event in sorted(events, key=lambda event: event.start_ns()))
    return int(model.get_memory_footprint() + max(itertools.accumulate(changes)))
