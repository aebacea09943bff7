"""What the machine offers, decided in one place so that the server and the trainer agree."""

from __future__ import annotations

from ..config import Config

# The first compute capability with native bfloat16 (Ampere). A T4 only emulates it.
_BFLOAT16_CAPABILITY = (8, 0)


def has_gpu() -> bool:
    import torch

    return torch.cuda.is_available()


def resolve_dtype(config: Config) -> str:
    """`model.dtype` with `auto` decided: "bfloat16", "float16" or "float32"."""
    if config.model.dtype != "auto":
        return config.model.dtype
    import torch

    if has_gpu() and torch.cuda.get_device_capability() >= _BFLOAT16_CAPABILITY:
        return "bfloat16"
    return "float32"
