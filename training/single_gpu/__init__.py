"""train.mode=single_gpu: one process plays the episodes and trains on them, with no server.

This module imports nothing heavy, because Unsloth has to come before transformers.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
from functools import cache
from pathlib import Path

from ...inference.hardware import has_gpu
from ...support.errors import InputError


def prepare() -> None:
    """Call it before anything imports transformers or asks for a GPU."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise InputError("train.mode=single_gpu runs in one process; start it with: viveka train")
    # Kaggle has two GPUs, and Unsloth would spread the model over both.
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    why_no_unsloth()


@cache
def why_no_unsloth() -> str | None:
    """Imports Unsloth if it can run here."""
    if not has_gpu():
        return "there is no GPU"
    if importlib.util.find_spec("unsloth") is None:
        return (
            "it is not in this environment. For it, run: bash setup.sh train.mode=single_gpu "
            "&& source .venv-single-gpu/bin/activate"
        )
    os.environ.setdefault("UNSLOTH_DISABLE_STATISTICS", "1")
    # It writes the code that it generates into the current folder otherwise.
    os.environ.setdefault("UNSLOTH_COMPILE_LOCATION", str(Path.home() / ".cache/viveka/unsloth"))
    try:
        importlib.import_module("unsloth")
    except Exception as error:  # it checks the driver and a dozen libraries, and fails in many ways
        return f"importing it failed: {' '.join(str(error).split())[:300]}"
    return None
