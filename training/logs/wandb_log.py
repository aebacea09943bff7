"""Mirror a run's metrics to wandb. It never prompts, and a run never fails because of it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...config import Config
from ...env.messages import shown_text

PATIENCE_SECONDS = 30  # at the start and at the end
TRANSCRIPT_STEPS = 10  # one group's transcripts are logged this often
_COLUMNS = ["scenario_id", "outcome", "reward"]


class WandbLog:
    _run: Any = None

    def open(self, config: Config, folder: Path) -> str:
        """Starts logging if that needs no prompt, and says what happened."""
        mode = os.environ.get("WANDB_MODE", "").lower()
        if not config.train.wandb_project or mode == "disabled":
            return "wandb is off"
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        try:
            import wandb

            offline = wandb.setup().settings.mode in ("offline", "dryrun")
            if not offline and not wandb.login(prompt=False, verify=False):
                return "Not logged in to wandb (`wandb login` does that)"
            self._run = wandb.init(
                project=config.train.wandb_project,
                name=folder.name,
                dir=folder,
                config=config.model_dump(mode="json"),
                settings=wandb.Settings(
                    init_timeout=PATIENCE_SECONDS,
                    finish_timeout=PATIENCE_SECONDS,
                    silent=True,
                    console="off",
                ),
            )
            # An evaluation ends some steps after it began, so each kind of figure has its own axis.
            self._run.define_metric("*", step_metric="step")
            self._run.define_metric("dev/*", step_metric="dev/step")
        except Exception as error:
            return f"wandb did not start ({error})"
        return f"Logging to wandb: {'offline' if offline else self._run.url}"

    def add_step(
        self, step: int, metrics: Mapping[str, float], episodes: Sequence[Mapping[str, Any]]
    ) -> None:
        if self._run is None:
            return
        import wandb

        values: dict[str, Any] = {"step": step, **metrics}
        if step == 1 or step % TRANSCRIPT_STEPS == 0:
            rows = [[*(e[column] for column in _COLUMNS), _transcript(e)] for e in episodes]
            values["transcripts"] = wandb.Table([*_COLUMNS, "transcript"], rows)
        self._log(values)

    def add_dev(self, step: int, metrics: Mapping[str, float]) -> None:
        if self._run is not None:
            self._log({f"dev/{name}": float(v) for name, v in {"step": step, **metrics}.items()})

    def _log(self, values: dict[str, Any]) -> None:
        try:
            self._run.log(values)
        except Exception as error:
            self._run = None
            print(f"wandb stopped ({error}); the run goes on without it", flush=True)

    def close(self, failed: bool) -> None:
        if self._run is not None:
            self._run.finish(exit_code=int(failed))


def _transcript(episode: Mapping[str, Any]) -> str:
    return "\n".join(f"{message['role']}: {shown_text(message)}" for message in episode["messages"])
