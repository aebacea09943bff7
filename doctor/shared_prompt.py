"""The single-GPU trainer's pass over a row, under Unsloth and in 4 bits where those can run.

What loads transformers is imported late, because Unsloth has to come first.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from functools import partial

import torch
from torch import Tensor

from ..training.memory import GIB, memory_plan
from ..training.single_gpu import prepare
from ..training.single_gpu.rows import PackedRow, pack
from .findings import REPORT, Figure, Finding
from .workbench import Workbench

LARGEST_GAP = 0.05


def check_shared_prompt(bench: Workbench) -> Finding:
    prepare()
    from ..training.single_gpu.logprobs import row_logprobs
    from ..training.single_gpu.model import describe, load_model, set_training
    from . import passes
    from .random_model import free_memory, random_model

    free_memory()
    config = random_model(bench, "train.mode=single_gpu", "model.dtype=float16")
    set_training(model := load_model(config))

    def scores(rows: Sequence[PackedRow]) -> Iterator[Tensor]:
        return (row_logprobs(model, row, temperature=1)[0] for row in rows)

    episodes = passes.random_episodes(bench, bench.prompt_tokens, turn_tokens=32)
    (row,) = pack(list(itertools.islice(episodes, 4)), config.episode.max_total_tokens * 4)
    shared, alone = (
        passes.differentiate(model, row.samples, partial(scores, rows))
        for rows in ([row], pack(row.samples, 0))
    )
    limits = LARGEST_GAP, passes.LARGEST_GRADIENT_ERROR
    figures = passes.compared("float16", shared.errors(alone), limits)

    plan, longest = memory_plan(config), config.episode.max_total_tokens
    episodes = passes.random_episodes(bench, longest // 2, turn_tokens=(turn := longest // 48))
    full = pack(list(itertools.islice(episodes, plan.row_tokens // turn)), plan.row_tokens)[0]
    optimizer = torch.optim.AdamW([w for w in model.parameters() if w.requires_grad])

    def step() -> None:
        next(scores([full])).mean().neg().backward()
        optimizer.step()

    peak = passes.peak_bytes(model, step)
    figures += [
        Figure("tokens in a full row", full.length),
        Figure("peak GiB", peak / GIB),
        Figure(
            "peak over the estimate", peak / plan.training_bytes(full.length), passes.LARGEST_PEAK
        ),
    ]
    detail = f"a row of train.mode=single_gpu matches its episodes one by one, {describe(model)}"
    advice = f"Set a lower train.row_tokens; at 1, each episode takes a pass of its own. {REPORT}"
    return Finding.of(figures, detail, advice)
