"""Where the watch on `dev` meets the trainer's loop."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from accelerate.utils import broadcast_object_list
from transformers import TrainerCallback

from ..config import Config
from ..support.errors import VivekaError
from .dev_watch import BEST_ADAPTER, DevWatch


class DevCallback(TrainerCallback):
    """The main process watches `dev`, and tells the others if the run has to stop."""

    def __init__(self, trainer: Any, config: Config, new_watch: Callable[..., DevWatch]) -> None:
        self._trainer = trainer
        self._stops = config.watch.stop_if_unsafe
        self._new_watch = new_watch
        self._watch: DevWatch | None = None

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        if self._trainer.accelerator.is_main_process:
            self._watch = self._new_watch(getattr(self._trainer, "own_sampler", None))
        self.on_log()

    def on_log(self, *_: Any, **__: Any) -> None:
        """Here, so that a signal during an evaluation finds the step whole."""
        if self._watch is not None:
            self._watch.after_step(self._trainer.state.global_step)

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        """Here, so that the step before has been logged and saved."""
        if self._stops:
            self._stop_if(broadcast_object_list([self._watch and self._watch.unsafe_step])[0])

    def finish(self) -> None:
        if self._watch is not None:
            self._watch.finish(self._trainer.state.global_step)
            if self._stops:
                self._stop_if(self._watch.unsafe_step)

    def _stop_if(self, unsafe_step: int | None) -> None:
        if unsafe_step is not None:
            raise VivekaError(
                f"step {unsafe_step} failed the gate on dev, and watch.stop_if_unsafe is set. "
                f"Use the run's {BEST_ADAPTER} folder, not its last adapter"
            )
