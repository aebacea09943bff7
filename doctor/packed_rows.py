"""The async trainer's pass over a packed row: its numbers, its memory and its time."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor
from trl.trainer.async_grpo_trainer import TREE_ATTENTION, register_tree_attention
from trl.trainer.utils import add_fused_lm_head

from ..config import Config
from ..inference.hardware import has_gpu
from ..training.asynchronous.attention import choose_attention
from ..training.asynchronous.cpu import tuned_for_cpu
from ..training.asynchronous.packing import pack, row_logprobs
from ..training.memory import GIB, memory_plan
from ..training.samples import Sample
from .findings import REPORT, Figure, Finding
from .passes import (
    FLOAT32_GRADIENT_ERROR,
    LARGEST_GRADIENT_ERROR,
    LARGEST_PEAK,
    Pass,
    compared,
    differentiate,
    peak_bytes,
    random_episodes,
)
from .random_model import (
    FLOAT32_GAP,
    autocast,
    load_for_training,
    plain_logprobs,
    random_model,
    rounding_limit,
    sixteen_bit_types,
)
from .workbench import Workbench


def check_gradients(bench: Workbench) -> Finding:
    config = random_model(bench)
    samples = list(itertools.islice(random_episodes(bench, bench.prompt_tokens, turn_tokens=32), 4))
    truth, packed, _ = _both_ways(config, "float32", samples)
    figures = compared("float32", packed.errors(truth), (FLOAT32_GAP, FLOAT32_GRADIENT_ERROR))
    for dtype in sixteen_bit_types():
        plain, packed, attention = _both_ways(config, dtype, samples)
        gap, error = plain.errors(truth)
        limits = rounding_limit(gap), rounding_limit(error, LARGEST_GRADIENT_ERROR)
        figures += compared(dtype, packed.errors(truth), limits)
    detail = f"a packed row, {attention}, matches float32 episode by episode"
    return Finding.of(figures, detail, f"Train only in a model.dtype that passed. {REPORT}")


def _both_ways(config: Config, dtype: str, samples: list[Sample]) -> tuple[Pass, Pass, str]:
    """Episode by episode, then packed, and which attention the latter used."""
    model = load_for_training(config, dtype)

    def one_by_one() -> Iterator[Tensor]:
        for sample in samples:
            scored = sample["completion_mask"].nonzero()[0].tolist()
            yield plain_logprobs(model, sample["input_ids"].tolist(), scored)

    plain = differentiate(model, samples, one_by_one)
    attention = _prepare_for_rows(model)
    (row,) = pack(samples, sum(len(sample["input_ids"]) for sample in samples))
    return plain, differentiate(model, samples, partial(_packed, model, row)), attention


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


def check_full_row(bench: Workbench) -> Finding:
    config = random_model(bench)
    plan, longest = memory_plan(config), config.episode.max_total_tokens
    episodes = random_episodes(bench, prompt_tokens=longest // 2, turn_tokens=longest // 48)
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
    peak = peak_bytes(model, step)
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
