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

from ..storage.files import publishing, remove
from ..storage.runs import checkpoints_in
from .adapter_files import load_adapter, write_adapter
from .logs.run_log import RunLog
from .resume import damaged, write_position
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
        try:
            load_adapter(self._model, checkpoint)
            self._to_restore = torch.load(checkpoint / OPTIMIZER, "cpu", weights_only=True)
        except (OSError, ValueError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
            raise damaged(checkpoint, error) from None
        self.last = checkpoint

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        trainer, saved = self._trainer, self._to_restore
        trainer.state.global_step = trainer._globalstep_last_logged = self._run_log.position.step
        optimizer, scaler = trainer.optimizer, trainer.accelerator.scaler
        optimizer.load_state_dict(optimizer.state_dict() | {"state": saved.pop("optimizer")})
        skip_ahead(trainer.lr_scheduler, self._run_log.position.step)
        if scaler is not None and saved["scaler"]:
            scaler.load_state_dict(saved["scaler"])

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
        optimizer, scaler = trainer.optimizer, trainer.accelerator.scaler
        state = {
            "optimizer": optimizer.state_dict()["state"] if optimizer else {},
            "scaler": scaler.state_dict() if scaler else {},
        }
        torch.save(state, packed := io.BytesIO())  # torch would report a full disk in its own words
        with publishing(folder) as draft:
            run_log.flush()
            write_adapter(self._model, draft)
            (draft / OPTIMIZER).write_bytes(packed.getbuffer())
            write_position(draft, run_log.position)
        self.last = folder
        for old in checkpoints_in(run_log.folder)[:-KEPT]:
            remove(old)
