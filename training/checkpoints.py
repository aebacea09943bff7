"""Saving and restoring all that a run needs to carry on: adapter, optimizer and position.

transformers' own checkpoints are written in place, so a kill can leave half of one, and they
bring back the old learning rate, which is the first thing to change after a bad step.
"""

from __future__ import annotations

import io
import pickle
from pathlib import Path
from typing import Any

import torch
from transformers import TrainerCallback

from ..storage.files import publishing, remove, writing
from ..storage.runs import WARM_START_CHECKPOINT, Position, checkpoints_in
from .adapter_files import load_adapter, write_adapter
from .logs.run_log import RunLog
from .resume import damaged, read_position, write_position
from .trl_settings import skip_ahead

KEPT = 3
OPTIMIZER = "optimizer.pt"


class Checkpoints(TrainerCallback):
    def __init__(self, trainer: Any, run_log: RunLog, every_steps: int) -> None:
        self._trainer = trainer
        self._model = trainer.model
        self._run_log = run_log
        self._every_steps = every_steps
        self._to_restore: dict[str, Any] = {"optimizer": {}, "scaler": {}}
        self._updates_begun = run_log.position.step
        self.last: Path | None = None
        # First, so that every other callback starts from the restored step.
        trainer.callback_handler.callbacks.insert(0, self)

    def load(self, checkpoint: Path) -> None:
        self._to_restore = _read(checkpoint, self._model)
        self.last = checkpoint

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        trainer = self._trainer
        trainer.state.global_step = trainer._globalstep_last_logged = self._run_log.position.step
        _restore(self._to_restore, trainer.optimizer, trainer.accelerator.scaler)
        skip_ahead(trainer.lr_scheduler, self._run_log.position.step)

    def on_pre_optimizer_step(self, *_: Any, **__: Any) -> None:
        self._updates_begun += 1

    def on_log(self, *_: Any, **__: Any) -> None:
        if self._run_log.position.step % self._every_steps == 0:
            self.save()

    @property
    def is_between_steps(self) -> bool:
        """If so, the weights are those of the last step that was logged."""
        return self._updates_begun == self._run_log.position.step

    def save(self) -> None:
        trainer, run_log = self._trainer, self._run_log
        folder = run_log.folder / f"checkpoint-{run_log.position.step}"
        if folder == self.last or not trainer.accelerator.is_main_process:
            return
        with writing(folder):
            run_log.flush()
        _write(folder, self._model, trainer.optimizer, trainer.accelerator.scaler, run_log.position)
        self.last = folder
        for old in checkpoints_in(run_log.folder)[:-KEPT]:
            remove(old)


class WarmStartCheckpoints:
    """The newest one is kept until GRPO's first checkpoint takes its place."""

    def __init__(self, trainer: Any, run_log: RunLog, every_steps: int) -> None:
        self._model = trainer.model
        self._is_main = trainer.accelerator.is_main_process
        self._run_log = run_log
        self._every_steps = every_steps
        self.last = next(reversed(self._saved()), None)

    def restore(self, optimizer: Any, scaler: Any) -> int:
        """Returns how many steps have been taken."""
        if self.last is None:
            return 0
        _restore(_read(self.last, self._model), optimizer, scaler)
        steps = read_position(self.last).step
        self._run_log.say(f"The warm start carries on after its step {steps}")
        return steps

    def after_step(self, step: int, optimizer: Any, scaler: Any) -> None:
        if self._is_main and step % self._every_steps == 0:
            self.last = self._run_log.folder / f"{WARM_START_CHECKPOINT}-{step}"
            _write(self.last, self._model, optimizer, scaler, Position(step))
            for old in self._saved()[:-1]:
                remove(old)

    def discard(self) -> None:
        for old in self._saved() if self._is_main else ():
            remove(old)

    def _saved(self) -> list[Path]:
        folder = self._run_log.folder  # the main process may be yet to make it
        return checkpoints_in(folder, WARM_START_CHECKPOINT) if folder.exists() else []


def _write(folder: Path, model: Any, optimizer: Any, scaler: Any, position: Position) -> None:
    state = {
        "optimizer": optimizer.state_dict()["state"] if optimizer else {},
        "scaler": scaler.state_dict() if scaler else {},
    }
    torch.save(state, packed := io.BytesIO())  # torch would report a full disk in its own words
    with publishing(folder) as draft:
        write_adapter(model, draft)
        (draft / OPTIMIZER).write_bytes(packed.getbuffer())
        write_position(draft, position)


def _read(checkpoint: Path, model: Any) -> dict[str, Any]:
    """Loads the adapter into `model`, and returns the rest for `_restore`."""
    try:
        load_adapter(model, checkpoint)
        return dict(torch.load(checkpoint / OPTIMIZER, "cpu", weights_only=True))
    except (OSError, ValueError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise damaged(checkpoint, error) from None


def _restore(saved: dict[str, Any], optimizer: Any, scaler: Any) -> None:
    optimizer.load_state_dict(optimizer.state_dict() | {"state": saved.pop("optimizer")})
    if scaler is not None and saved["scaler"]:
        scaler.load_state_dict(saved["scaler"])
