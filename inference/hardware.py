"""What the machine offers, decided in one place so that the server and the trainer agree."""

from __future__ import annotations

import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..config import Config
from ..support.errors import InputError, VivekaError

# The first compute capability with native bfloat16 (Ampere). A T4 only emulates it.
_BFLOAT16_CAPABILITY = (8, 0)
# The oldest NVIDIA driver for each major version of CUDA.
_OLDEST_DRIVER = {"12": 525, "13": 580}
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@dataclass(frozen=True)
class Machine:
    memory: int  # in bytes: one GPU's, or the system's where there is none
    is_gpu: bool
    dtype: str

    @property
    def itemsize(self) -> int:
        return 4 if self.dtype == "float32" else 2


@dataclass(frozen=True)
class NvidiaGpu:
    name: str
    driver: str


def gpu_count() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def has_gpu() -> bool:
    return gpu_count() > 0


def device_name() -> str:
    return "cuda" if has_gpu() else "cpu"


def has_bfloat16() -> bool:
    """Whether there is a GPU that computes it natively."""
    import torch

    return has_gpu() and torch.cuda.get_device_capability() >= _BFLOAT16_CAPABILITY


def this_machine(config: Config) -> Machine:
    """With the smallest visible GPU, so that every process gets the same answer."""
    import torch

    cards = [torch.cuda.get_device_properties(index).total_memory for index in range(gpu_count())]
    return Machine(min(cards) if cards else system_memory(), bool(cards), resolve_dtype(config))


def system_memory() -> int:
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # it holds "max" where there is no limit
            limits.append(int(Path(path).read_text()))
    return min(limits)


def nvidia_gpus() -> list[NvidiaGpu]:
    """As the driver lists them, whatever torch or CUDA_VISIBLE_DEVICES make of them."""
    command = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return []
    if "version mismatch" in answer.stdout + answer.stderr:
        raise VivekaError(
            "the NVIDIA driver was updated while it was loaded, so no GPU can be used; reboot. "
            'To use the CPU, set CUDA_VISIBLE_DEVICES=""'
        )
    rows = (line.rpartition(", ") for line in answer.stdout.splitlines())
    return [NvidiaGpu(name, driver) for name, _, driver in rows if name and not answer.returncode]


def require_usable_gpu() -> None:
    """Stops if there is an NVIDIA GPU that torch cannot use, unless the user has hidden it.

    It starts CUDA, which reads CUDA_VISIBLE_DEVICES only once: set that first.
    """
    if os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1"):
        return
    if reason := _why_too_old() if has_gpu() else _why_unseen():
        raise VivekaError(f'{reason}. To use the CPU, set CUDA_VISIBLE_DEVICES=""')


def _why_unseen() -> str | None:
    import torch

    if not (gpus := nvidia_gpus()):
        return None
    opening = f"torch cannot use this machine's {gpus[0].name}"
    if torch.version.cuda is None:
        return (
            f"{opening}, because it is the CPU build. Run setup.sh again with the same settings, "
            "as: VIVEKA_HARDWARE=gpu bash setup.sh"
        )
    oldest = _OLDEST_DRIVER.get(torch.version.cuda.partition(".")[0], 0)
    if int(gpus[0].driver.partition(".")[0]) < oldest:
        return (
            f"{opening}: its CUDA {torch.version.cuda} needs NVIDIA driver {oldest} or newer, and "
            f"this is {gpus[0].driver}. Upgrade the driver"
        )
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")[0].strip()
    if chosen.isdecimal() and int(chosen) >= len(gpus):
        return (
            f"there is no GPU {chosen}: this machine has {len(gpus)}, counted from 0. Change "
            "CUDA_VISIBLE_DEVICES or server.gpu; with one GPU, use train.mode=single_gpu"
        )
    return f"{opening}. To see CUDA's own reason, run: python -c 'import torch; torch.cuda.init()'"


def _why_too_old() -> str | None:
    """torch calls such a card available, and then fails at its first kernel."""
    import torch

    built_for = (re.fullmatch(r"sm_(\d+)(\d)[a-z]?", name) for name in torch.cuda.get_arch_list())
    oldest = min(((int(arch[1]), int(arch[2])) for arch in built_for if arch), default=(0, 0))
    if torch.cuda.get_device_capability() >= oldest:
        return None
    return (
        f"the {torch.cuda.get_device_name()} is too old for this torch, which needs compute "
        f"capability {oldest[0]}.{oldest[1]} or more. Use a newer GPU"
    )


def resolve_dtype(config: Config) -> str:
    """`model.dtype` with `auto` decided: "bfloat16", "float16" or "float32"."""
    if config.model.dtype != "auto":
        return config.model.dtype
    if has_bfloat16():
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
