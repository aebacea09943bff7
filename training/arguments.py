"""What both modes tell transformers' Trainer."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..config import Config
from ..inference.hardware import has_gpu, resolve_dtype


def common_arguments(config: Config, folder: Path) -> dict[str, Any]:
    train, dtype = config.train, resolve_dtype(config)
    return {
        "output_dir": str(folder),
        "seed": train.seed,
        "bf16": dtype == "bfloat16",
        "fp16": dtype == "float16",
        "use_cpu": not has_gpu(),
        "max_steps": train.max_steps,
        "learning_rate": train.lr,
        "num_generations": train.num_generations,
        "temperature": train.temperature,
        "save_strategy": "no",  # see checkpoints.py
        "logging_steps": 1,
        "logging_nan_inf_filter": False,
        "disable_tqdm": True,
        "report_to": [],
        # TRL's async defaults. Its other trainer and Unsloth have their own.
        "weight_decay": 0.0,
        "lr_scheduler_type": "constant",
        "warmup_steps": 0,
        **train.trl,
    }
