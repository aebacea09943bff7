"""Fold episodes into prefix trees, so that what they share is forwarded once a row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from trl.trainer.async_grpo_trainer import DataCollatorForRollout, TreeRow, unpad_tree

from ..faults import Shrinking, T
from ..samples import Sample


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
    filler = pack([sample | {"advantage": 0.0} for sample in samples[:1]], row_tokens)
    return [share + filler * (most - len(share)) for share in shares]


def tensors(row: TreeRow) -> dict[str, torch.Tensor]:
    # One row is never padded, so the pad token does not matter.
    return dict(DataCollatorForRollout(pad_token_id=0).torch_call([[row]]))


def row_logprobs(model: Any, row: TreeRow) -> torch.Tensor:
    """The log-probability of each unmasked token in a packed row, episode by episode."""
    inputs = {name: tensor.to(model.device) for name, tensor in tensors(row).items()}
    outputs = model(
        input_ids=inputs["input_ids"],
        position_ids=inputs["position_ids"],
        shift_labels=inputs["shift_labels"],
        fused_lm_head=True,
        **unpad_tree(inputs),
    )
    logprobs: torch.Tensor = outputs.log_probs[0, inputs["token_index"][0]]
    return logprobs


def supervised_loss(model: Any, row: TreeRow) -> torch.Tensor:
    """The sum over a row of supervised samples."""
    logprobs = row_logprobs(model, row)
    weights = [s["advantage"] * weight for s in row.samples for weight in s["target_weights"]]
    return -(logprobs * logprobs.new_tensor(weights)).sum()


def in_rows_that_fit(rows: Shrinking, samples: Sequence[Sample], work: Callable[[int], T]) -> T:
    """Does `work` with a row's size, and again with smaller ones while memory runs out."""
    lengths = [len(sample["input_ids"]) for sample in samples]
    return rows.attempt(work, least=min(lengths), most=sum(lengths))
