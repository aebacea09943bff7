"""Faults of the machine and of the numbers, as messages that name the setting to change."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from transformers import TrainerCallback

from ..config import Config
from ..support.errors import VivekaError

# The float16 loss scaler halves its scale at each overflow, so this many take 65,536 down to 64.
OVERFLOWS_IN_A_ROW = 10
T = TypeVar("T")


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


def is_out_of_memory(error: BaseException) -> bool:
    on_cpu = isinstance(error, RuntimeError) and "DefaultCPUAllocator" in str(error)
    return on_cpu or isinstance(error, torch.OutOfMemoryError | MemoryError)


@dataclass
class Shrinking:
    """A size that is halved, for the rest of the run, whenever memory runs out."""

    key: str  # the setting that it starts from
    size: int
    say: Callable[[str], None]

    def attempt(self, work: Callable[[int], T], least: int, most: int) -> T:
        """`work` starts afresh each time. Sizes up to `least`, or from `most`, are all alike."""
        while True:
            try:
                return work(self.size)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error) or min(self.size, most) <= least:
                    raise
            # Out here the error is gone, and so are the tensors that its traceback held.
            gc.collect()
            torch.cuda.empty_cache()
            self.size = max(least, min(self.size, most) // 2)
            self.say(f"  Out of memory: trying again with {self.key}={self.size}. Nothing is lost")


@contextmanager
def out_of_memory_explained(config: Config) -> Iterator[None]:
    """For when even one episode at a time does not fit."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        on_gpu = isinstance(error, torch.OutOfMemoryError)
        advice = [f"lower episode.max_total_tokens (now {config.episode.max_total_tokens})"]
        if on_gpu and config.train.mode == "async":
            advice.append("move the trainer off the server's GPU")
        if not config.train.gradient_checkpointing:
            advice.append("set train.gradient_checkpointing=true")
        advice.append("choose a smaller model.name")
        memory = "GPU memory" if on_gpu else "memory"
        raise VivekaError(f"the trainer ran out of {memory}; {', or '.join(advice)}") from None
