"""A whole training run: checks, the warm start, then async GRPO."""

from __future__ import annotations

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import broadcast_object_list
from transformers import AutoModelForCausalLM, TrainerCallback
from transformers.utils.logging import disable_progress_bar

from ..config import Config
from ..env.prompt import system_prompt
from ..errors import InputError, VivekaError
from ..rollout import ChatFormat
from ..serving.check import reset_server
from ..serving.hardware import gpu_count
from .cpu import half_the_cores, tuned_for_cpu
from .dev_callback import DevCallback
from .dev_watch import DevWatch
from .run_log import RunLog
from .trainer import Trainer, trainer_arguments
from .warm_start import warm_start


def load_chat(config: Config) -> ChatFormat:
    """The model's chat format, if the episode's token budget leaves it room to play."""
    chat = ChatFormat.load(config.model.name, system_prompt(config.episode))
    prompt_tokens, limits = len(chat.opening("")), config.episode
    if prompt_tokens + limits.max_turn_tokens > limits.max_total_tokens:
        raise InputError(
            f"episode.max_total_tokens={limits.max_total_tokens} leaves no room for a turn of "
            f"{limits.max_turn_tokens} tokens after the system prompt's {prompt_tokens}; raise it, "
            "or offer fewer episode.services"
        )
    return chat


def require_one_gpu_each() -> None:
    if gpu_count() > 1 and "LOCAL_RANK" not in os.environ:
        raise InputError(
            f"{gpu_count()} GPUs are visible to one trainer process. Give it one that the server "
            "does not use, by putting CUDA_VISIBLE_DEVICES=1 before this command"
        )


def train(config: Config, chat: ChatFormat, folder: Path) -> Path:
    """Trains against a server that is up and has been checked. Returns the run's folder."""
    disable_progress_bar()
    for name in ("trainer_callback", "trainer_utils"):  # their warnings are about TRL's own set-up
        logging.getLogger(f"transformers.{name}").setLevel(logging.ERROR)
    args = trainer_arguments(config, folder)  # this also joins the other processes, if any
    (folder,) = broadcast_object_list([folder])  # a name made from the time may differ
    args.output_dir = str(folder)
    run_log = RunLog(config, folder)

    with tuned_for_cpu() if args.use_cpu else nullcontext(), _out_of_memory_explained(config):
        try:
            model = AutoModelForCausalLM.from_pretrained(config.model.name, dtype=args.dtype)
        except (OSError, ValueError) as error:
            raise InputError(f"model.name: cannot load {config.model.name}: {error}") from None
        if args.process_index == 0:
            reset_server(config)
        with run_log.opened() if args.process_index == 0 else nullcontext():
            _run(Trainer(config, args, chat, model, run_log), config, chat, run_log)

    if args.process_index == 0:
        with suppress(VivekaError):  # the work is saved, so a server that has gone is no failure
            reset_server(config)
        shutil.rmtree(folder / ".vllm_lora")
    run_log.say(f"Done. The adapter is in {folder / 'adapter'}")
    return folder


def _run(trainer: Trainer, config: Config, chat: ChatFormat, run_log: RunLog) -> None:
    args, adapter = trainer.args, run_log.folder / "adapter"
    run_log.say(
        f"Training {config.model.name} on {args.device} in {args.dtype}, {trainer.attention}"
    )
    if config.warm_start.steps:
        for step, loss in enumerate(warm_start(trainer.model, chat, config), start=1):
            run_log.add_warm_start_step(step, loss)
        _save_adapter(trainer, run_log.folder / "warm_start")

    new_watch = partial(DevWatch, config, chat, run_log, partial(_save_adapter, trainer))
    watching = DevCallback(trainer, config, new_watch)
    if 0 < config.watch.every_steps <= config.train.max_steps:
        trainer.add_callback(watching)
    trainer.add_callback(_StartClock(run_log))
    try:
        with half_the_cores() if args.use_cpu and config.train.max_staleness else nullcontext():
            trainer.train()
    except VivekaError:
        # These are raised between two updates, so the weights are those of a whole step.
        if step := trainer.state.global_step:
            _save_adapter(trainer, adapter)
            run_log.say(f"Stopping. The adapter of step {step} is in {adapter}")
        raise
    _save_adapter(trainer, adapter)
    watching.finish()


@contextmanager
def _out_of_memory_explained(config: Config) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise VivekaError(
            f"the trainer ran out of GPU memory. Lower train.row_tokens (now "
            f"{config.train.row_tokens}) and episode.max_total_tokens, and check that the trainer "
            "is not on the server's GPU"
        ) from None


def _save_adapter(trainer: Trainer, folder: Path) -> None:
    if trainer.accelerator.is_main_process:
        trainer.accelerator.unwrap_model(trainer.model).save_pretrained(folder)


class _StartClock(TrainerCallback):
    """Added last, so that starting the rollout process is not counted in the first step."""

    def __init__(self, run_log: RunLog) -> None:
        self._run_log = run_log

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self._run_log.start_clock()
