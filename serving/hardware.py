"""What the machine offers, decided in one place so that the server and the trainer agree."""

from __future__ import annotations

from ..config import Config
from ..errors import InputError

# The first compute capability with native bfloat16 (Ampere). A T4 only emulates it.
_BFLOAT16_CAPABILITY = (8, 0)


def gpu_count() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def has_gpu() -> bool:
    return gpu_count() > 0


def resolve_dtype(config: Config) -> str:
    """`model.dtype` with `auto` decided: "bfloat16", "float16" or "float32"."""
    if config.model.dtype != "auto":
        return config.model.dtype
    import torch

    if has_gpu() and torch.cuda.get_device_capability() >= _BFLOAT16_CAPABILITY:
        return "bfloat16"
    if has_gpu() and config.train.mode == "single_gpu":
        return "float16"
    return "float32"


def visible_devices(wanted: str, allowed: str | None) -> str:
    """`server.gpu` as a CUDA_VISIBLE_DEVICES that stays inside the one already set, if any.

    A scheduler that grants GPUs 2 and 3 means "GPU 0" to be the first of those.
    """
    chosen = wanted.replace(",", " ").split()
    if allowed is None:
        return ",".join(chosen)
    granted = {str(i): device for i, device in enumerate(allowed.replace(",", " ").split())}
    if not granted:
        return ""
    if not set(chosen) <= set(granted):
        raise InputError(
            f"server.gpu={wanted} counts from 0 within CUDA_VISIBLE_DEVICES={allowed}, "
            "which has no such GPU"
        )
    return ",".join(granted[index] for index in chosen)
