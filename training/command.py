"""`viveka train`, which is also train.py."""

from __future__ import annotations

import argparse
import os
import shlex
from importlib.util import find_spec

from ..audit.validity import require_valid
from ..config import Config
from ..errors import InputError
from ..scenarios.splits import load_scenarios
from ..serving.check import check_server, wait_for_server
from .curriculum import Curriculum
from .resume import SETTINGS, resumed_run
from .run_folder import new_run_folder
from .stopping import signals_raise_stopped


def add_run_name(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--run-name", metavar="NAME", help="its folder in train.output_dir (default: the time)"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_name(parser)
    parser.add_argument(
        "--resume", action="store_true", help="carry that run on from its last checkpoint"
    )


def run(args: argparse.Namespace, config: Config) -> int:
    # Rows differ in length, which fragments PyTorch's default allocator.
    os.environ.setdefault("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True")
    # Whatever can be refused is refused before the wait for the server.
    settings_file = args.config
    if args.resume:
        folder, config = resumed_run(args.run_name, args.config, args.overrides)
        settings_file = settings_file or str(folder / SETTINGS)
    else:
        folder = new_run_folder(config, args.run_name)
    check_scenarios(config)
    if config.train.mode == "single_gpu":
        from .single_gpu import prepare

        prepare()
    else:
        _require_async_trl()
    from .run import load_chat, require_one_gpu_each, train

    require_one_gpu_each()
    chat = load_chat(config)
    if config.train.mode == "async":
        file_flag = ["--config", settings_file] if settings_file else []
        hint = shlex.join([*file_flag, *args.overrides])
        wait_for_server(config, hint)
        check_server(config, hint)
    with signals_raise_stopped():
        train(config, chat, folder, args.resume)
    return 0


def check_scenarios(config: Config) -> None:
    Curriculum(config)
    for path in config.scenarios.files:
        require_valid(load_scenarios(path, config), config)


def _require_async_trl() -> None:
    if find_spec("trl.trainer.async_grpo_trainer") is None:
        raise InputError(
            "this environment's TRL is too old for train.mode=async. Add train.mode=single_gpu, "
            "or run: bash setup.sh && source .venv/bin/activate"
        )
