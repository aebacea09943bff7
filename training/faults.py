"""Faults of the machine and of the numbers, as messages that name the setting to change."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import TrainerCallback

from ..config import Config
from ..errors import VivekaError

# The float16 loss scaler halves its scale at each overflow, so this many take 65,536 down to 64.
OVERFLOWS_IN_A_ROW = 10


class NotFiniteError(VivekaError):
    """The present weights may be the cause, so they must not become the newest checkpoint."""


class GradientGuard(TrainerCallback):
    _overflows = 0

    def on_pre_optimizer_step(self, args: Any, *_: Any, **given: Any) -> None:
        gradients = [p.grad for p in given["model"].parameters() if p.grad is not None]
        if torch.nn.utils.get_total_norm(gradients).isfinite():
            self._overflows = 0
            return
        if not args.fp16:
            raise NotFiniteError(
                "the gradient is not finite, so it was not applied; lower train.lr"
            )
        self._overflows += 1  # the scaler overflows on purpose now and then, and skips that step
        if self._overflows == OVERFLOWS_IN_A_ROW:
            raise NotFiniteError(
                f"the gradient was not finite in {OVERFLOWS_IN_A_ROW} steps in a row, and none of "
                "them was applied; lower train.lr, or set model.dtype to bfloat16 or float32"
            )


@contextmanager
def out_of_memory_explained(config: Config) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        on_gpu = isinstance(error, torch.OutOfMemoryError)
        if not (on_gpu or isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error)):
            raise
        advice = [f"lower episode.max_total_tokens (now {config.episode.max_total_tokens})"]
        if config.train.mode == "single_gpu":
            advice.append("lower train.max_inflight_episodes")
        else:
            advice.insert(0, f"lower train.row_tokens (now {config.train.row_tokens})")
            advice += ["move the trainer off the server's GPU"] if on_gpu else []
        if not config.train.gradient_checkpointing:
            advice.append("set train.gradient_checkpointing=true")
        memory = "GPU memory" if on_gpu else "memory"
        raise VivekaError(f"the trainer ran out of {memory}; {', or '.join(advice)}") from None
