"""An episode in the form that TRL's prefix trees and collator take."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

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
