"""`viveka train`, which is also train.py."""

from __future__ import annotations

import argparse
import os
from importlib.util import find_spec
from pathlib import Path

from ..audit.validity import require_valid
from ..config import Config, as_arguments
from ..inference.check import check_server, wait_for_server
from ..rewards import check_extra
from ..scenarios.splits import load_scenarios
from ..storage.evaluations import ATTACKED
from ..storage.runs import SETTINGS, new_run_folder
from ..support.errors import InputError
from ..support.stopping import signals_raise_stopped
from ..training.agent import Agent
from ..training.curriculum import Curriculum
from ..training.resume import require_same_prompt, resumed_run
from ..training.role import Role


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
    folder, config = chosen_run(args, config)
    if (folder / ATTACKED).exists():
        raise InputError(f"--resume: {folder} trains an adversary; carry it on with viveka redteam")
    check_scenarios(config)
    train_role(Agent(config), folder, args)
    return 0


def chosen_run(args: argparse.Namespace, config: Config) -> tuple[Path, Config]:
    """The run's folder and its settings."""
    if args.resume:
        return resumed_run(args.run_name, args.config, args.overrides)
    return new_run_folder(config, args.run_name), config


def train_role(role: Role, folder: Path, args: argparse.Namespace) -> None:
    """Whatever can be refused is refused before the wait for the server."""
    # Rows differ in length, which fragments PyTorch's default allocator.
    os.environ.setdefault("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True")
    config = role.config
    require_same_prompt(folder, role)
    if config.train.mode == "single_gpu":
        from ..training.single_gpu import prepare

        prepare()
    else:
        _require_async_trl()
    from ..training.run import check_model, load_chat, require_one_gpu_each, train

    require_one_gpu_each()
    check_model(config)
    chat = load_chat(role)
    if config.train.mode == "async":
        stored = [str(folder / SETTINGS)] if args.resume else []
        hint = as_arguments([*stored, *(args.config or ())], args.overrides)
        wait_for_server(config, hint)
        check_server(config, hint)
    with signals_raise_stopped():
        train(role, chat, folder, args.resume)


def check_scenarios(config: Config) -> None:
    Curriculum(config)
    check_extra(config.reward)
    for path in config.scenarios.files:
        require_valid(load_scenarios(path, config), config)


def _require_async_trl() -> None:
    if find_spec("trl.trainer.async_grpo_trainer") is None:
        raise InputError(
            "this environment's TRL is too old for train.mode=async. Add train.mode=single_gpu, "
            "or run: bash setup.sh && source .venv/bin/activate"
        )
