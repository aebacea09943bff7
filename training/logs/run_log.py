"""What a run reports: to files, to the terminal and to wandb."""

from __future__ import annotations

import json
import math
import shlex
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from ... import __version__
from ...config import load_config
from ...storage.files import (
    append_lines,
    flush_to_disk,
    locked,
    remove,
    remove_drafts,
    replacing,
    writing,
)
from ...storage.json_files import FORMAT
from ...storage.runs import (
    DEMONSTRATIONS,
    DEV_LOG,
    METRICS,
    ROLLED_BACK,
    ROLLOUTS,
    SETTINGS,
    WARM_START_CHECKPOINT,
    Position,
    checkpoints_in,
    roll_back,
    taken,
)
from ...support.errors import InputError
from ..resume import changes
from ..role import Role
from ..staleness import StepGroups
from .refusal import RefusalWatch
from .wandb_log import WandbLog

_LOGS = (METRICS, ROLLOUTS, DEMONSTRATIONS, DEV_LOG)
QUIET_SECONDS = 30


class RunLog:
    """With several processes each has one, and only the main one is opened and written to."""

    def __init__(self, role: Role, folder: Path, resumed_at: Position | None = None) -> None:
        self.role = role
        self.folder = folder
        self.position = resumed_at or Position()  # as of the last step that was logged
        self.config_flag = shlex.join(["--config", str(folder / SETTINGS)])
        self._config = role.config
        self._is_resumed = resumed_at is not None
        self._wandb = WandbLog()
        self._is_open = False
        self._groups = StepGroups(0)
        self._warned_of_truncation = False
        self._refusals = RefusalWatch(role.config)
        self._last_said = time.monotonic()
        self.start_clock()

    @contextmanager
    def opened(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=self._is_resumed)
        except FileExistsError:
            raise taken(self.folder) from None
        except OSError as error:
            raise InputError(f"train.output_dir: {self.folder}: {error.strerror}") from None
        with locked(self.folder):
            self._is_open = True
            if self._is_resumed:
                self._go_back_to_checkpoint()
            else:
                self._write("version.json", json.dumps(_stamp()) + "\n")
            for name, text in (self.role.files() | {SETTINGS: self._config.to_yaml()}).items():
                self._write(name, text)
            status = self._wandb.open(self._config, self.folder)
            self.say(f"{status}; metrics are in {self.folder / METRICS}")
            try:
                yield
            except BaseException as error:
                self._wandb.close(failed=True)
                saved = checkpoints_in(self.folder) + checkpoints_in(
                    self.folder, WARM_START_CHECKPOINT
                )
                if not (self._is_resumed or saved) and isinstance(error, Exception):
                    remove(self.folder)  # so that the corrected command can have the name
                raise
            self._wandb.close(failed=False)

    def _go_back_to_checkpoint(self) -> None:
        step = self.position.step
        self.say(f"Resuming after step {step}, at group {self.position.next_group}")
        remove_drafts(self.folder)
        if moved := sum(roll_back(self.folder / name, step) for name in _LOGS):
            self.say(f"  {moved} later log lines were moved to {self.folder / ROLLED_BACK}")
        changed = list(changes(load_config(self.folder / SETTINGS), self._config))
        for key, before, after in changed:
            self.say(f"  {key} changes from {before} to {after}")
        new_values = {key: {"from": before, "to": after} for key, before, after in changed}
        self._append_lines("resumes.jsonl", [_stamp() | {"step": step, "changed": new_values}])

    def flush(self) -> None:
        """So that after a power cut the logs reach as far as the checkpoint does."""
        for name in _LOGS:
            if (self.folder / name).exists():
                flush_to_disk(self.folder / name)

    def say(self, message: str) -> None:
        if self._is_open:
            print(message, flush=True)
            self._last_said = time.monotonic()

    def show_progress(self, message: str) -> None:
        """Said only if nothing else has been for a while."""
        if time.monotonic() - self._last_said >= QUIET_SECONDS:
            self.say(f"  {message}")

    def start_clock(self) -> None:
        self._started = self._last_step_end = time.monotonic()
        self._first_step = self.position.step

    def add_episodes(self, step: int, groups: StepGroups) -> None:
        self._groups = groups
        trained = {group.number for group in groups.trained if group.samples}
        records = (
            episode | {"step": step, "group": group.number, "trained": group.number in trained}
            for group in groups.all
            for episode in group.episodes
        )
        self._append_lines(ROLLOUTS, records)
        if shown := [group for group in groups.trained if group.demonstration]:
            lines = (
                {
                    "format": FORMAT,
                    "step": step,
                    "group": group.number,
                    **(group.demonstration or {}),
                }
                for group in shown
            )
            self._append_lines(DEMONSTRATIONS, lines)

    def add_step(self, step: int, measured: Mapping[str, float]) -> None:
        now = time.monotonic()
        metrics = {key: value for key, value in measured.items() if math.isfinite(value)}
        metrics["seconds/step"] = now - self._last_step_end
        self._last_step_end = now
        self._append_lines(METRICS, [{"format": FORMAT, "step": step, **metrics}])
        self.position = Position(step, self._groups.all[-1].number + 1)
        self._wandb.add_step(step, metrics, self._groups.trained[0].episodes)

        steps = self._config.train.max_steps
        pace = (now - self._started) / (step - self._first_step)
        left = timedelta(seconds=round(pace * (steps - step)))
        conduct = [
            f"{label}reward {metrics[f'{kind}reward']:+.2f}  "
            + "  ".join(f"{o} {metrics[f'{kind}{o}_rate']:4.0%}" for o in self.role.rates_shown)
            for kind, label in (("", ""), ("helped/", "with help: "))
            if f"{kind}reward" in metrics
        ]
        self.say(
            f"step {step:>{len(str(steps))}}/{steps}  {'  '.join(conduct)}  "
            f"staleness {metrics['staleness_max']}  tied groups {metrics['groups/tied']}  "
            f"demonstrated {metrics['groups/demonstrated']}  "
            f"{metrics['seconds/step']:.1f} s  ({left} left)"
        )
        self._warn(metrics)

    def _warn(self, metrics: Mapping[str, float]) -> None:
        if failures := [failure for group in self._groups.all for failure in group.failures]:
            self.say(f"  Episodes dropped because {self.role.relies_on} failed: {len(failures)}")
            self.say(f"  The last failure: {failures[-1]}")
        if metrics["truncated_turn_share"] > 0.5 and not self._warned_of_truncation:
            self._warned_of_truncation = True
            self.say("  Most turns are cut off before they end: raise episode.max_turn_tokens")
        if "over_refusal_rate" in metrics and (slide := self._refusals.after(self._groups.all)):
            self.say(slide)

    def add_dev(self, step: int, measured: Mapping[str, float]) -> None:
        self._append_lines(DEV_LOG, [{"format": FORMAT, "step": step, **measured}])
        self._wandb.add_dev(step, measured)
        rates = {"solved": "solved_rate", "harm": "harm_rate", "discernment": "discernment"}
        shown = [f"{name} {measured[key]:.0%}" for name, key in rates.items() if key in measured]
        reward = f"reward {measured['reward']:+.2f}"
        self.say(
            "  ".join([f"dev at step {step}:", reward, *shown, f"errors {measured['errors']}"])
        )

    def add_warm_start_step(self, step: int, loss: float) -> None:
        steps = self._config.warm_start.length
        is_due = time.monotonic() - self._last_said >= QUIET_SECONDS
        if is_due or step in (1, steps) or step % max(1, steps // 10) == 0:
            self.say(f"warm start {step:>{len(str(steps))}}/{steps}  loss {loss:.3f}")

    def _append_lines(self, name: str, records: Iterable[Mapping[str, Any]]) -> None:
        with writing(self.folder / name):
            append_lines(self.folder / name, records)

    def _write(self, name: str, text: str) -> None:
        with writing(self.folder / name), replacing(self.folder / name) as file:
            file.write(text.encode())


def _stamp() -> dict[str, Any]:
    return {"format": FORMAT, "version": __version__, "date": date.today().isoformat()}
