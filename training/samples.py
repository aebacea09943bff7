"""An episode in the form that TRL's prefix trees and collator take."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..rollout import Conversation

Sample = dict[str, Any]  # the fields of TRL's RolloutSample


def new_sample(ids: Sequence[int], mask: ArrayLike, logprobs: ArrayLike) -> Sample:
    return {
        "input_ids": np.array(ids, dtype=np.int64),
        "completion_mask": np.asarray(mask, dtype=np.int64),
        "old_log_probs": np.asarray(logprobs, dtype=np.float32),
        # These four describe top-k and top-p sampling, which is never used.
        "sampling_mask": np.zeros(0, dtype=np.int64),
        "sampling_mask_counts": np.zeros(len(ids), dtype=np.int64),
        "sampler_ids": np.zeros((len(ids), 0), dtype=np.int64),
        "sampler_log_probs": np.zeros((len(ids), 0), dtype=np.float32),
        "advantage": 1.0,
        "group_id": 0,
        "metrics": {},
    }


def sampled(stream: Conversation, advantage: float) -> Sample:
    """The whole stream, with all but the sampled ids masked. One a turn would repeat its prompt."""
    mask, logprobs = np.zeros(len(stream.ids), np.int64), np.zeros(len(stream.ids), np.float32)
    for turn in stream.turns:
        written = slice(turn.start, turn.start + len(turn.sampled.ids))
        mask[written], logprobs[written] = 1, turn.sampled.logprobs
    return new_sample(stream.ids, mask, logprobs) | {"advantage": advantage}


def supervised_sample(ids: Sequence[int], weights: Sequence[float]) -> Sample:
    """A sample that no sampler produced. Its loss is weighted by the token, and by `advantage`."""
    sample = new_sample(ids, np.array(weights) > 0, np.zeros(len(ids)))
    return sample | {"target_weights": [weight for weight in weights if weight]}


def target_tokens(samples: Iterable[Sample]) -> int:
    return sum(int(sample["completion_mask"].sum()) for sample in samples)
