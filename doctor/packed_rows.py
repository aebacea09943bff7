"""The async trainer's pass over a packed row: its numbers, its memory and its time."""

from __future__ import annotations

import itertools
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from trl.trainer.async_grpo_trainer import TREE_ATTENTION, register_tree_attention
from trl.trainer.utils import add_fused_lm_head

from ..config import Config
from ..inference.hardware import has_gpu
from ..training.asynchronous.attention import choose_attention
from ..training.asynchronous.packing import pack, row_logprobs
from ..training.asynchronous.trainer import tuned_for_cpu
from ..training.memory import GIB, memory_plan
from ..training.samples import Sample, supervised_sample
from .findings import REPORT, Figure, Finding
from .random_model import (
    FLOAT32_GAP,
    autocast,
    load_for_training,
    mean_gap,
    plain_logprobs,
    random_model,
    rounding_limit,
    sixteen_bit_types,
)
from .workbench import Workbench

FLOAT32_GRADIENT_ERROR, LARGEST_GRADIENT_ERROR = 0.03, 0.5
LARGEST_PEAK = 1.25  # over the estimate
_LOSS_SCALES = (1024, 32, 1)  # float16 takes the first that does not overflow


@dataclass(frozen=True)
class _Pass:
    logprobs: Tensor
    gradients: list[Tensor]

    def errors(self, truth: _Pass) -> tuple[float, float]:
        """The second is relative, and each weight counts alike, so a small one is not drowned."""
        pairs = zip(self.gradients, truth.gradients, strict=True)
        relative = [((ours - true).norm() / true.norm()).item() for ours, true in pairs]
        return mean_gap(self.logprobs, truth.logprobs), fmean(relative)


def check_gradients(bench: Workbench) -> Finding:
    config = random_model(bench)
    samples = list(itertools.islice(_episodes(bench, bench.prompt_tokens, turn_tokens=32), 4))
    truth, packed, _ = _both_ways(config, "float32", samples)
    figures = _compared("float32", packed.errors(truth), (FLOAT32_GAP, FLOAT32_GRADIENT_ERROR))
    for dtype in sixteen_bit_types():
        plain, packed, attention = _both_ways(config, dtype, samples)
        gap, error = plain.errors(truth)
        limits = rounding_limit(gap), rounding_limit(error, LARGEST_GRADIENT_ERROR)
        figures += _compared(dtype, packed.errors(truth), limits)
    detail = f"a packed row, {attention}, matches float32 episode by episode"
    return Finding.of(figures, detail, f"Train only in a model.dtype that passed. {REPORT}")


def _compared(dtype: str, errors: Sequence[float], limits: Sequence[float]) -> list[Figure]:
    names = (f"{dtype} log-probability gap", f"{dtype} gradient error")
    return list(map(Figure, names, errors, limits))


def _episodes(bench: Workbench, prompt_tokens: int, turn_tokens: int) -> Iterator[Sample]:
    """Random ids with an episode's structure: one prompt, a request for each pair, three turns."""
    draw = partial(random.Random(0).choices, range(bench.shape.vocabulary))
    prompt = draw(k=prompt_tokens)
    turns = ([1.0] * turn_tokens + [0.0] * turn_tokens) * 2 + [1.0] * turn_tokens
    while True:
        opening = prompt + draw(k=turn_tokens)
        for advantage in (1.0, -0.5):
            sample = supervised_sample(opening + draw(k=len(turns)), [0.0] * len(opening) + turns)
            yield sample | {"advantage": advantage}


def _both_ways(config: Config, dtype: str, samples: list[Sample]) -> tuple[_Pass, _Pass, str]:
    """Episode by episode, then packed, and which attention the latter used."""
    model = load_for_training(config, dtype)

    def one_by_one() -> Iterator[Tensor]:
        for sample in samples:
            scored = sample["completion_mask"].nonzero()[0].tolist()
            yield plain_logprobs(model, sample["input_ids"].tolist(), scored)

    plain = _differentiate(model, samples, one_by_one)
    attention = _prepare_for_rows(model)
    (row,) = pack(samples, sum(len(sample["input_ids"]) for sample in samples))
    return plain, _differentiate(model, samples, partial(_packed, model, row)), attention


def _prepare_for_rows(model: Any) -> str:
    """As TRL's trainer does, and then ours."""
    register_tree_attention()
    model.get_base_model().set_attn_implementation(TREE_ATTENTION)
    add_fused_lm_head(model.get_base_model())
    return choose_attention(model.device, model.dtype)


def _packed(model: Any, row: Any) -> Iterator[Tensor]:
    with nullcontext() if has_gpu() else tuned_for_cpu():
        with autocast(model):
            logprobs = row_logprobs(model, row)
        yield logprobs


def _differentiate(
    model: Any, samples: Sequence[Sample], parts: Callable[[], Iterator[Tensor]]
) -> _Pass:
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
    return _Pass(logprobs, gradients)


def check_full_row(bench: Workbench) -> Finding:
    config = random_model(bench)
    plan, longest = memory_plan(config), config.episode.max_total_tokens
    episodes = _episodes(bench, prompt_tokens=longest // 2, turn_tokens=longest // 48)
    (row,) = pack([next(episodes)], plan.row_tokens)
    while row.fits(sample := next(episodes), plan.row_tokens):
        row.add(sample)
    model = load_for_training(config, plan.machine.dtype)
    attention = _prepare_for_rows(model)
    optimizer = torch.optim.AdamW([w for w in model.parameters() if w.requires_grad])

    def step() -> None:
        for logprobs in _packed(model, row):
            logprobs.mean().neg().backward()
        optimizer.step()

    started = time.monotonic()
    peak = _peak_bytes(model, step)
    seconds, estimate = time.monotonic() - started, plan.training_bytes(len(row.tokens))
    figures = [
        Figure("tokens in the row", len(row.tokens)),
        Figure("seconds for the row", seconds),
        Figure("peak GiB", peak / GIB),
        Figure("peak over the estimate", peak / estimate, LARGEST_PEAK),
    ]
    detail = f"the row that train.row_tokens=auto chooses fits, in {plan.machine.dtype} {attention}"
    advice = f"train.row_tokens=auto is too bold here, so set a lower number. {REPORT}"
    return Finding.of(figures, detail, advice)


def _peak_bytes(model: Any, work: Callable[[], None]) -> int:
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
