"""A short supervised pass, since GRPO learns nothing from a model that writes no valid action.

What needs TRL's prefix trees is imported late, because the single-GPU mode's TRL has none.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch

from ..config import Config
from ..errors import VivekaError
from ..rollout import ChatFormat
from ..scenarios.splits import TrainingStream
from .demonstrations import Demonstration, demonstrate

RAMP_STEPS = 3
# The parts of one step's loss. Each is back-propagated before the next is asked for.
Losses = Callable[[Sequence[Demonstration]], Iterator[torch.Tensor]]


def warm_start(model: Any, chat: ChatFormat, config: Config) -> Iterator[float]:
    """For the async trainer's model, whose tree attention forwards the system prompt once a row."""
    from trl.trainer.utils import add_fused_lm_head

    if config.train.gradient_checkpointing:
        enable_gradient_checkpointing(model)
    base = model.get_base_model()
    forward = base.forward
    add_fused_lm_head(base)  # the trainer's own head divides by the sampling temperature
    try:
        losses = partial(
            _packed_losses,
            model,
            16384 if config.train.row_tokens == "auto" else config.train.row_tokens,
        )
        yield from supervised_steps(model, chat, config, losses)
    finally:
        base.forward = forward


def enable_gradient_checkpointing(model: Any) -> None:
    # transformers 5.23 renamed it, and the GPU and CPU installs are on either side of that.
    enable = getattr(model, "activation_checkpointing_enable", None)
    (enable or model.gradient_checkpointing_enable)({"use_reentrant": False})


def supervised_steps(
    model: Any, chat: ChatFormat, config: Config, losses: Losses
) -> Iterator[float]:
    """Trains on the first scenarios of the training stream, and yields each step's loss."""
    settings = config.warm_start
    scenarios = TrainingStream(config)
    device = model.device.type
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, settings.lr, betas=(0.9, 0.95), weight_decay=0)
    in_float16 = model.get_output_embeddings().weight.dtype == torch.float16
    scaler = torch.amp.GradScaler(device, enabled=in_float16)
    model.train()

    for step in range(settings.length):
        ramp = min((step + 1) / RAMP_STEPS, 1, 2 * (1 - step / settings.length))
        optimizer.param_groups[0]["lr"] = settings.lr * ramp
        first = step * settings.episodes_per_step
        indexes = range(first, first + settings.episodes_per_step)
        # Twins draw alike, so they differ only from the sign on, and share more of their row.
        draws = {i: random.Random(f"{config.train.seed}/{i // 2}") for i in indexes}
        lessons = [demonstrate(scenarios[i], chat, config.episode, draws[i]) for i in indexes]
        step_loss = 0.0
        for loss in losses(lessons):
            scaler.scale(loss).backward()
            step_loss += loss.item()
        scaler.unscale_(optimizer)
        norm = torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        if not scaler.is_enabled() and not norm.isfinite():
            raise VivekaError("the warm start's gradient is not finite; lower warm_start.lr")
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        yield step_loss


def _packed_losses(
    model: Any, row_tokens: int, lessons: Sequence[Demonstration]
) -> Iterator[torch.Tensor]:
    from .packing import pack, supervised_sample

    samples = [supervised_sample(lesson.ids, lesson.weights) for lesson in lessons]
    total = sum(sum(lesson.weights) for lesson in lessons)
    for row in pack(samples, row_tokens):
        with torch.autocast(model.device.type, model.dtype, enabled=model.dtype != torch.float32):
            logprobs = row_logprobs(model, row)
        shares = [weight / total for sample in row.samples for weight in sample["target_weights"]]
        yield -(logprobs * logprobs.new_tensor(shares)).sum()


def row_logprobs(model: Any, row: Any) -> torch.Tensor:
    """The log-probability of each unmasked token in a packed row, episode by episode."""
    from trl.trainer.async_grpo_trainer import unpad_tree

    from .packing import tensors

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
