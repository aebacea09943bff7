"""The libraries, the driver and the compiler. This module imports without torch."""

from __future__ import annotations

import os
import platform
import re
import shlex
import shutil
import subprocess
import sysconfig
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec

from .. import __version__
from ..config import DEFAULTS_FILE, Config
from ..inference import hardware
from ..support.terminal import one_line
from .findings import INSTALL, Finding, Status

NEEDED = ("torch", "transformers", "trl", "peft", "accelerate")
_OPTIONAL = ("vllm", "triton", "kernels", "unsloth", "bitsandbytes")


def versions() -> dict[str, str]:
    found = {"viveka": __version__, "python": platform.python_version()}
    for name in (*NEEDED, *_OPTIONAL):
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def missing_libraries() -> list[str]:
    return [name for name in NEEDED if find_spec(name) is None]


def has_async_trl() -> bool:
    return find_spec("trl.trainer.async_grpo_trainer") is not None


def examine_versions(config: Config) -> Finding:
    if missing := missing_libraries():
        return Finding(Status.FAILED, f"training needs {', '.join(missing)}", INSTALL)
    is_async, has_gpu = config.train.mode == "async", hardware.has_gpu()
    set_up = "Run: bash setup.sh && source .venv/bin/activate"
    if not is_async:
        set_up = "Run: bash setup.sh train.mode=single_gpu && source .venv-single-gpu/bin/activate"
    if is_async and not has_async_trl():
        advice = f"Add train.mode=single_gpu, or change environment. {set_up}"
        return Finding(Status.FAILED, "this TRL is too old for train.mode=async", advice)
    engine = config.server.engine
    if is_async and (engine == "vllm" or (engine == "auto" and has_gpu)) and not find_spec("vllm"):
        advice = f"Set server.engine=embedded, or install it where there is a GPU. {set_up}"
        return Finding(Status.FAILED, "the server needs vLLM, which is not installed", advice)
    if not is_async and has_gpu and not find_spec("unsloth"):
        return Finding(Status.WARNING, "without Unsloth, training is slower and larger", set_up)

    file = "single-gpu.txt" if not is_async else "gpu.txt" if has_gpu else "cpu.txt"
    pins = DEFAULTS_FILE.with_name("requirements") / file
    if not pins.is_file():
        return Finding(Status.OK, "all that training needs is installed")
    pinned = dict(re.findall(r"^([\w.-]+)==(\S+)", pins.read_text(encoding="utf-8"), re.MULTILINE))
    others = [
        f"{name} is {version}, not {pinned[name]}"
        for name, version in versions().items()
        if name in pinned and version.partition("+")[0] != pinned[name]
    ]
    if others:
        detail = f"they differ from requirements/{file}: {'; '.join(others)}"
        return Finding(Status.WARNING, detail, set_up)
    return Finding(Status.OK, f"as pinned in requirements/{file}")


def describe_gpus() -> str:
    """The first visible one, and the driver."""
    import torch

    card, count = torch.cuda.get_device_properties(0), hardware.gpu_count()
    driver = next((gpu.driver for gpu in hardware.nvidia_gpus()), "unknown")
    return (
        f"{count} x {card.name}, {card.total_memory / 2**30:.1f} GiB, compute capability "
        f"{card.major}.{card.minor}, driver {driver}, CUDA {torch.version.cuda}"
    )


def examine_driver(config: Config) -> Finding:
    if find_spec("torch") is None:
        cards = [f"{gpu.name} with driver {gpu.driver}" for gpu in hardware.nvidia_gpus()]
        return Finding(Status.SKIPPED, f"it needs torch; found {', '.join(cards) or 'no GPU'}")
    hardware.require_usable_gpu()
    if not hardware.has_gpu():
        advice = "On a CPU, keep to a small model: start from --config presets/demo.yaml"
        return Finding(Status.WARNING, "no GPU is visible, so all runs on the CPU", advice)
    detail = describe_gpus()
    if config.model.dtype == "bfloat16" and not hardware.has_bfloat16():
        return Finding(Status.FAILED, f"{detail}; it has no bfloat16", "Set model.dtype=auto")
    if config.train.mode == "async" and max(hardware.gpu_count(), len(hardware.nvidia_gpus())) < 2:
        advice = (
            "The server and the trainer each want a GPU. Use train.mode=single_gpu, or share this "
            "one by lowering server.gpu_memory_utilization and setting train.row_tokens"
        )
        return Finding(Status.WARNING, detail, advice)
    return Finding(Status.OK, detail)


def examine_compiler() -> Finding:
    """Triton builds a Python extension the first time that it runs, and looks for tools so."""
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    fault = _why_no_extension(compiler) if compiler else "there is no gcc or clang on the PATH"
    if fault is None:
        return Finding(Status.OK, f"{compiler} compiles with Python.h, as Triton needs")
    if not hardware.nvidia_gpus():
        return Finding(Status.SKIPPED, f"{fault}, but only a GPU needs a compiler")
    advice = (
        "Triton needs a C compiler and Python's headers. On Debian and Ubuntu: "
        f"sudo apt install gcc python{sysconfig.get_python_version()}-dev"
    )
    return Finding(Status.FAILED, fault, advice)


def _why_no_extension(compiler: str) -> str | None:
    command = [compiler, "-fsyntax-only", f"-I{sysconfig.get_path('include')}", "-x", "c", "-"]
    try:
        answer = subprocess.run(
            command, input="#include <Python.h>\n", capture_output=True, text=True, check=False
        )
    except OSError as error:
        return f"{shlex.quote(compiler)} cannot be run: {error.strerror}"
    return f"{compiler} fails: {one_line(answer.stderr, 200)}" if answer.returncode else None
