"""Fold episodes into prefix trees, so that what they share is forwarded once a row."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from trl.trainer.async_grpo_trainer import DataCollatorForRollout, TreeRow

from .samples import Sample, new_sample


def pack(samples: Sequence[Sample], row_tokens: int) -> list[TreeRow]:
    """Rows of at most `row_tokens`. A longer episode gets a row of its own, and is not dropped."""
    rows: list[TreeRow] = []
    for sample in samples:
        if not rows or not rows[-1].fits(sample, row_tokens):
            rows.append(TreeRow())
        rows[-1].add(sample)
    return rows


def share_out(samples: Sequence[Sample], row_tokens: int, processes: int) -> list[list[TreeRow]]:
    """Each process's rows. They run in lockstep, so one that is short gets rows of no weight."""
    cuts = [len(samples) * rank // processes for rank in range(processes + 1)]
    shares = [pack(samples[cuts[rank] : cuts[rank + 1]], row_tokens) for rank in range(processes)]
    most = max(map(len, shares))
    filler = pack([samples[0] | {"advantage": 0.0}], row_tokens)
    return [share + filler * (most - len(share)) for share in shares]


def tensors(row: TreeRow) -> dict[str, torch.Tensor]:
    # One row is never padded, so the pad token does not matter.
    return dict(DataCollatorForRollout(pad_token_id=0).torch_call([[row]]))


def supervised_sample(ids: Sequence[int], weights: Sequence[float]) -> Sample:
    """A sample that no sampler produced."""
    sample = new_sample(ids, np.array(weights) > 0, np.zeros(len(ids)))
    return sample | {"target_weights": [weight for weight in weights if weight]}
