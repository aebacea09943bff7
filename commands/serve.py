"""`viveka serve`: vLLM where there is a GPU, and the embedded server where there is none."""

from __future__ import annotations

import argparse
import importlib.util
import os
import shlex
import sys
from pathlib import Path
from typing import NoReturn

from ..config import Config
from ..inference.hardware import gpu_count, require_usable_gpu, resolve_dtype, visible_devices
from ..inference.launch import VLLM_ENVIRONMENT, max_lora_rank, vllm_arguments
from ..support.errors import InputError
from ..support.listening import listen


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Every setting of the server is a config key."""


def run(args: argparse.Namespace, config: Config) -> int:
    max_lora_rank(config)  # a rank that is too high is refused before anything slow starts
    listen(config.server, "server").close()  # and so is a port that is taken
    # CUDA reads this once, so it has to be set before torch looks for a device.
    os.environ["CUDA_VISIBLE_DEVICES"] = visible_devices(
        config.server.gpu, os.environ.get("CUDA_VISIBLE_DEVICES")
    )
    require_usable_gpu()
    gpus = gpu_count()
    if config.server.engine == "vllm" or (config.server.engine == "auto" and gpus):
        _become_vllm(config, gpus)

    device = "cuda" if gpus else "cpu"
    print(f"Starting the embedded server for {config.model.name} on {device}", flush=True)
    from ..inference.embedded.routes import serve

    serve(config, resolve_dtype(config), device)
    return 0


def _become_vllm(config: Config, gpus: int) -> NoReturn:
    if importlib.util.find_spec("vllm") is None:
        raise InputError(
            "vLLM is not installed. `bash setup.sh` installs it on a machine with an NVIDIA GPU; "
            "server.engine=embedded works without it"
        )
    command = [sys.executable, *vllm_arguments(config, resolve_dtype(config), gpus)]
    from ..inference.families import require_packable

    require_packable(config)  # or vLLM would load weights that the trainer then refuses
    print(f"Starting vLLM: {shlex.join(command)}", flush=True)
    # vLLM builds kernels with tools that sit beside this interpreter, such as ninja.
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    os.execve(sys.executable, command, {**os.environ, **VLLM_ENVIRONMENT, "PATH": path})
