"""How both trainers log a step, in place of TRL's own logging."""

from __future__ import annotations

from typing import Any

from ..staleness import StepGroups
from .metrics import step_metrics
from .run_log import RunLog


class LogsSteps:
    """Stands before a TRL trainer among the bases. That trainer sets the fields at each step."""

    _run_log: RunLog
    _groups: StepGroups
    _forwarded_tokens: int
    _wait_seconds: float
    _train_seconds: float
    _swap_seconds = 0.0

    def log(self: Any, logs: dict[str, float], start_time: float | None = None) -> None:
        measured = self._metrics["train"]
        if "loss" in logs and self.accelerator.is_main_process:
            metrics = step_metrics(self._groups, self._run_log.role, logs, measured) | {
                "learning_rate": logs["learning_rate"],
                "skipped_updates": int(self.accelerator.optimizer_step_was_skipped),
                "forwarded_tokens": self._forwarded_tokens,
                "seconds/waiting": self._wait_seconds,
                "seconds/training": self._train_seconds,
                "seconds/paused": self._swap_seconds,
            }
            self._run_log.add_step(self.state.global_step, metrics)
            self.callback_handler.on_log(self.args, self.state, self.control, logs)
        measured.clear()

    def _send_telemetry(self) -> None:
        """Nothing about a run leaves the machine unless its owner asks for that."""
