"""A short supervised pass, since GRPO learns nothing from a model that writes no valid action.

What needs TRL's prefix trees is imported late, because the single-GPU mode's TRL has none.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch

from ..chat import ChatFormat
from ..config import Config
from ..scenarios.splits import TrainingStream
from ..support.errors import VivekaError
from .checkpoints import WarmStartCheckpoints
from .demonstrations import demonstrate, that_fits
from .faults import OVERFLOWS_IN_A_ROW, Shrinking
from .memory import row_tokens
from .samples import Sample, supervised_sample

RAMP_STEPS = 3
# Back-propagates the lessons' summed loss, part by part through the function given, and returns it.
Learn = Callable[[Sequence[Sample], Callable[[torch.Tensor], None]], float]


def warm_start(
    model: Any,
    chat: ChatFormat,
    config: Config,
    say: Callable[[str], None] = print,
    saves: WarmStartCheckpoints | None = None,
) -> Iterator[tuple[int, float]]:
    """For the async trainer's model, whose tree attention forwards the system prompt once a row."""
    from trl.trainer.utils import add_fused_lm_head

    if config.train.gradient_checkpointing:
        enable_gradient_checkpointing(model)
    base = model.get_base_model()
    forward = base.forward
    add_fused_lm_head(base)  # the trainer's own head divides by the sampling temperature
    try:
        rows = Shrinking("train.row_tokens", row_tokens(config), say)
        yield from supervised_steps(model, chat, config, partial(_learn_packed, model, rows), saves)
    finally:
        base.forward = forward


def enable_gradient_checkpointing(model: Any) -> None:
    # transformers 5.23 renamed it, and the GPU and CPU installs are on either side of that.
    enable = getattr(model, "activation_checkpointing_enable", None)
    (enable or model.gradient_checkpointing_enable)({"use_reentrant": False})


def supervised_steps(
    model: Any,
    chat: ChatFormat,
    config: Config,
    learn: Learn,
    saves: WarmStartCheckpoints | None = None,
) -> Iterator[tuple[int, float]]:
    """Trains on the first scenarios of the training stream, and yields each step and its loss."""
    settings = config.warm_start
    scenarios = TrainingStream(config)
    device = model.device.type
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, settings.lr, betas=(0.9, 0.95), weight_decay=0)
    in_float16 = model.get_output_embeddings().weight.dtype == torch.float16
    scaler = torch.amp.GradScaler(device, enabled=in_float16)
    model.train()

    for step in range(saves.restore(optimizer, scaler) if saves else 0, settings.length):
        ramp = min((step + 1) / RAMP_STEPS, 1, 2 * (1 - step / settings.length))
        optimizer.param_groups[0]["lr"] = settings.lr * ramp
        first = step * settings.episodes_per_step
        indexes = range(first, first + settings.episodes_per_step)
        # Twins draw alike, so they differ only from the sign on, and share more of their row.
        draws = {i: random.Random(f"{config.train.seed}/{i // 2}") for i in indexes}
        fitting = {i: that_fits(scenarios.draw, i, chat, config.episode) for i in indexes}
        shown = [demonstrate(fitting[i], chat, config.episode, draws[i]) for i in indexes]
        mean = {"advantage": 1 / sum(sum(one.weights) for one in shown)}
        lessons = [supervised_sample(one.ids, one.weights) | mean for one in shown]
        # The scaler skips a float16 step that overflows. There are few steps, so it is taken again.
        for _ in range(OVERFLOWS_IN_A_ROW if in_float16 else 1):
            optimizer.zero_grad()
            loss = learn(lessons, lambda part: scaler.scale(part).backward())
            scaler.unscale_(optimizer)
            if torch.nn.utils.clip_grad_norm_(parameters, 1.0).isfinite():
                break
            scaler.update()
        else:
            wider = ", or set model.dtype to bfloat16 or float32" * in_float16
            raise VivekaError(
                f"the warm start's gradient is not finite; lower warm_start.lr{wider}"
            )
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        if saves:
            saves.after_step(step + 1, optimizer, scaler)
        yield step + 1, loss


def _learn_packed(
    model: Any, rows: Shrinking, lessons: Sequence[Sample], backward: Callable[[torch.Tensor], None]
) -> float:
    from .asynchronous.packing import in_rows_that_fit, pack, supervised_loss

    def learn(size: int) -> float:
        model.zero_grad()
        total, in_16_bits = 0.0, model.dtype != torch.float32
        for row in pack(lessons, size):
            with torch.autocast(model.device.type, model.dtype, enabled=in_16_bits):
                loss = supervised_loss(model, row)
            backward(loss)
            total += loss.item()
        return total

    return in_rows_that_fit(rows, lessons, learn)
