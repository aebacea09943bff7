"""A whole training run, in either mode: the warm start, GRPO, and how it ends."""

from __future__ import annotations

import importlib
import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from accelerate.utils import broadcast_object_list
from transformers import PrinterCallback, TrainerCallback
from transformers.utils.logging import disable_progress_bar

from ..chat import ChatFormat
from ..config import Config
from ..inference.families import require_trainable
from ..inference.hardware import gpu_count, require_usable_gpu
from ..rollout import how_to_fit
from ..storage.runs import Position
from ..support.errors import InputError, VivekaError
from ..support.stopping import Stopped, interruptible
from .adapter_files import check_adapter, load_adapter, save_adapter
from .checkpoints import Checkpoints, WarmStartCheckpoints
from .dev_callback import DevCallback
from .dev_watch import DevWatch
from .faults import GradientGuard, NotFiniteError, out_of_memory_explained
from .logs.run_log import RunLog
from .readiness import needs_warm_start
from .resume import last_checkpoint, read_position, resume_command
from .role import Role
from .staleness import NothingToLearn
from .trl_settings import check_trl_settings

# Each has `trainer_arguments(config, folder)`, and `build(config, args, chat, run_log)`, which
# opens the log and yields a transformers Trainer with a `description` and a `warm_start(saves)`.
# That trainer starts at `run_log.position`, calls `on_log` once it has logged a step, and marks
# what is `interruptible`. They need different versions of TRL, so only one is imported.
_TRAINERS = {"async": ".asynchronous.trainer", "single_gpu": ".single_gpu.trainer"}


def check_model(config: Config) -> None:
    """What can be refused about the model and its training before the weights load."""
    require_usable_gpu()
    check_trl_settings(config)
    require_trainable(config)


def load_chat(role: Role) -> ChatFormat:
    """The model's chat format, if the episode's token budget leaves it room to play."""
    model = role.config.model
    chat = ChatFormat.load(model.name, role.system_prompt, model.chat_template_kwargs, role.tools)
    prompt_tokens, limits = len(chat.opening("")), role.config.episode
    if prompt_tokens + limits.max_turn_tokens > limits.max_total_tokens:
        raise InputError(
            f"episode.max_total_tokens={limits.max_total_tokens} leaves no room for a turn of "
            f"{limits.max_turn_tokens} tokens after the system prompt's {prompt_tokens}; "
            + how_to_fit(prompt_tokens, limits)
        )
    return chat


def require_one_gpu_each() -> None:
    if gpu_count() > 1 and "LOCAL_RANK" not in os.environ:
        raise InputError(
            f"{gpu_count()} GPUs are visible to one trainer process. Give it one that the server "
            "does not use, by putting CUDA_VISIBLE_DEVICES=1 before this command"
        )


def train(role: Role, chat: ChatFormat, folder: Path, resume: bool = False) -> None:
    config = role.config
    disable_progress_bar()
    for name in ("trainer_callback", "trainer_utils"):  # their warnings are about TRL's own set-up
        logging.getLogger(f"transformers.{name}").setLevel(logging.ERROR)
    mode = importlib.import_module(_TRAINERS[config.train.mode], __package__)
    args = mode.trainer_arguments(config, folder)  # this also joins the other processes, if any
    (folder,) = broadcast_object_list([folder])  # a name made from the time may differ
    args.output_dir = str(folder)
    checkpoint = last_checkpoint(folder) if resume else None
    position = read_position(checkpoint) if checkpoint else Position()
    run_log = RunLog(role, folder, position if resume else None)
    if (start := config.train.start_adapter) and not checkpoint:
        with _start_adapter_explained(start):  # before the run's name is taken
            check_adapter(start.expanduser(), config.train.lora_r, config.train.lora_alpha)

    with out_of_memory_explained(config), mode.build(config, args, chat, run_log) as trainer:
        run_log.say(f"Training {config.model.name} {trainer.description}")
        checkpoints = Checkpoints(trainer, run_log, config.train.save_steps)
        warm_saves = WarmStartCheckpoints(trainer, run_log, config.train.save_steps)
        if checkpoint:
            checkpoints.load(checkpoint)
        else:
            _prepare_adapter(trainer, chat, run_log, warm_saves)
            checkpoints.save()
        warm_saves.discard()
        with interruptible(False):
            try:
                with out_of_memory_explained(config):
                    _run_grpo(trainer, config, chat, run_log, checkpoints)
            except (VivekaError, Stopped) as error:
                raise _stop(error, trainer, run_log, checkpoints) from None
    run_log.say(f"Done. The adapter is in {folder / 'adapter'}")


def _prepare_adapter(
    trainer: Any, chat: ChatFormat, run_log: RunLog, saves: WarmStartCheckpoints
) -> None:
    config = run_log.role.config
    if start := config.train.start_adapter:
        with _start_adapter_explained(start):
            load_adapter(trainer.model, start.expanduser())
    is_needed = config.warm_start.steps != 0
    if config.warm_start.steps == "auto" and not saves.last:
        if trainer.accelerator.is_main_process:
            save, own_sampler = (
                partial(_save_adapter, trainer),
                getattr(trainer, "own_sampler", None),
            )
            is_needed = needs_warm_start(chat, run_log, save, own_sampler)
        (is_needed,) = broadcast_object_list([is_needed])
    if is_needed:
        for step, loss in trainer.warm_start(saves):
            run_log.add_warm_start_step(step, loss)
        _save_adapter(trainer, run_log.folder / "warm_start")


@contextmanager
def _start_adapter_explained(start: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(f"train.start_adapter: cannot start from {start}: {error}") from None


def _run_grpo(
    trainer: Any, config: Config, chat: ChatFormat, run_log: RunLog, checkpoints: Checkpoints
) -> None:
    new_watch = partial(DevWatch, config, chat, run_log, partial(_save_adapter, trainer))
    watching = DevCallback(trainer, config, new_watch)
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(GradientGuard())
    if 0 < config.watch.every_steps <= config.train.max_steps:
        trainer.add_callback(watching)
    trainer.add_callback(_StartClock(run_log))
    if run_log.position.step < config.train.max_steps:
        trainer.train()
    elif config.train.max_steps:
        run_log.say("No step is left to take; to go on, raise train.max_steps")
    checkpoints.save()
    _save_adapter(trainer, run_log.folder / "adapter")
    with interruptible():
        watching.finish()


def _stop(
    error: VivekaError | Stopped, trainer: Any, run_log: RunLog, checkpoints: Checkpoints
) -> BaseException:
    """Saves what can be trusted, and returns the error to end with."""
    if isinstance(error, Stopped):
        lines, status = [f"stopped by {signal.Signals(error.args[0]).name}"], 128 + error.args[0]
    else:
        lines, status = [str(error)], error.exit_status
    if not trainer.accelerator.is_main_process:
        # A launcher kills the rest when one process fails, and the main one has yet to save.
        return SystemExit(0)
    if checkpoints.is_between_steps and not isinstance(error, NotFiniteError):
        try:
            checkpoints.save()
            _save_adapter(trainer, run_log.folder / "adapter")
        except VivekaError as unsaved:
            lines.append(f"Saving failed too: {unsaved}")
    lines.append(f"The last checkpoint is {checkpoints.last}. To carry on from it:")
    kind = NothingToLearn if isinstance(error, NothingToLearn) else VivekaError
    ending = kind("\n".join([*lines, f"  {resume_command(run_log.folder, run_log.role)}"]))
    ending.exit_status = status
    return ending


def _save_adapter(trainer: Any, folder: Path) -> None:
    if trainer.accelerator.is_main_process:
        save_adapter(trainer.accelerator.unwrap_model(trainer.model), folder)


class _StartClock(TrainerCallback):
    """Added last, so that starting the rollout process is not counted in the first step."""

    def __init__(self, run_log: RunLog) -> None:
        self._run_log = run_log

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self._run_log.start_clock()
