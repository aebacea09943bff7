"""`train.trl`: the settings of TRL that reach the training step. The rest would be ignored."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

from ..config import OTHER_NAMES, Config
from ..support.errors import refuse_if_any, suggestion

_SCHEDULE = ("lr_scheduler_type", "lr_scheduler_kwargs")
_OPTIMIZER = (
    *("warmup_steps", "weight_decay", "max_grad_norm"),
    *("adam_beta1", "adam_beta2", "adam_epsilon"),
)
# They bound the ratio between the trained policy and the one that sampled.
_CLIPPING = (
    *("epsilon", "epsilon_high"),
    *("vllm_importance_sampling_clip_min", "vllm_importance_sampling_clip_max"),
)


def check_trl_settings(config: Config) -> None:
    """Before any weights load."""
    refuse_if_any([f"train.trl.{fault}" for fault in _unfit_entries(config)])
    refuse_if_any([f"train.trl: {fault}" for fault in _unfit_together(config)])


def _unfit_entries(config: Config) -> Iterator[str]:
    passed_on = (*_SCHEDULE, *_OPTIMIZER, *_CLIPPING)
    for name, value in config.train.trl.items():
        if name in OTHER_NAMES:
            yield f"{name}: set {OTHER_NAMES[name]} instead"
        elif name not in passed_on:
            yield (
                f"{name}: Viveka's trainer would ignore it. It passes on {', '.join(passed_on)}"
                f"{suggestion(name, passed_on)}"
            )
        elif name in _CLIPPING and config.train.mode == "single_gpu":
            yield f"{name}: it would be ignored, since in single_gpu mode the ratio is always 1"
        elif name not in _SCHEDULE and not (type(value) in (int, float) and value >= 0):  # type: ignore[operator]
            yield f"{name}: should be a number from 0 up"


def _unfit_together(config: Config) -> Iterator[str]:
    """Tries the optimizer and the schedule on one weight."""
    import torch
    from transformers import get_scheduler

    given: dict[str, Any] = config.train.trl
    schedule = given.get("lr_scheduler_type", "constant")
    if schedule == "constant" and given.get("warmup_steps"):
        yield "warmup_steps would be ignored; set lr_scheduler_type to constant_with_warmup"
    if schedule in ("constant", "constant_with_warmup") and given.get("lr_scheduler_kwargs"):
        yield f"lr_scheduler_kwargs would be ignored by the {schedule} schedule"
    low, high = given.get(_CLIPPING[2], 0), given.get(_CLIPPING[3], 2)
    if not low < 1 < high:
        yield f"unless 1 is between {' and '.join(_CLIPPING[2:])}, it would leave out every token"
    if schedule in ("reduce_lr_on_plateau", "greedy"):
        yield f"the {schedule} schedule would never move, since TRL is given no evaluation"
        return
    betas = (float(given.get("adam_beta1", 0)), float(given.get("adam_beta2", 0)))
    try:
        optimizer = torch.optim.AdamW([torch.zeros(1)], config.train.lr, betas)
        steps = max(1, config.train.max_steps)
        get_scheduler(schedule, optimizer, 0, steps, given.get("lr_scheduler_kwargs"))
    except (ValueError, TypeError) as error:
        yield str(error)


def skip_ahead(schedule: Any, steps: int) -> None:
    """Puts a new schedule where it would be after that many steps."""
    schedule.last_epoch = steps - 1
    with warnings.catch_warnings(action="ignore"):  # that the optimizer has not stepped yet
        schedule.step()
