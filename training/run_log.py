"""A run's folder, and what the run reports: to files, to the terminal and to wandb."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from ..config import Config
from ..env.prompt import system_prompt
from ..errors import InputError, VivekaError
from .staleness import StepGroups
from .wandb_log import WandbLog

FORMAT = 1
MAX_NAME_BYTES = 200


def new_run_folder(config: Config, name: str | None) -> Path:
    """Where a run of this name would go. The folder is made later, once the run can start."""
    if name is None:
        name = f"run-{datetime.now():%Y%m%d-%H%M%S}"
    is_plain = name.isprintable() and not set(name) & set("/\\") and not name.startswith(".")
    if not is_plain or not 0 < len(name.encode()) <= MAX_NAME_BYTES:
        raise InputError(
            f"--run-name {name[:80]!r}: use a short name with no slash and no leading dot; "
            "train.output_dir chooses the folder above it"
        )
    folder = config.train.output_dir.expanduser() / name
    if folder.exists():
        raise _taken(folder)
    return folder


def _taken(folder: Path) -> InputError:
    return InputError(f"{folder} already exists and will not be overwritten; change --run-name")


class RunLog:
    """With several processes each has one, and only the main one is opened and written to."""

    def __init__(self, config: Config, folder: Path) -> None:
        self.folder = folder
        self._config = config
        self._wandb = WandbLog()
        self._is_open = False
        self._groups = StepGroups(0)
        self._warned_of_truncation = False
        self.start_clock()

    @contextmanager
    def opened(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True)
        except FileExistsError:
            raise _taken(self.folder) from None
        except OSError as error:
            raise InputError(f"train.output_dir: {self.folder}: {error.strerror}") from None
        self._is_open = True
        self._append("config.yaml", self._config.to_yaml())
        self._append("system_prompt.txt", system_prompt(self._config.episode))
        status = self._wandb.open(self._config, self.folder)
        self.say(f"{status}; metrics are in {self.folder / 'metrics.jsonl'}")
        failed = True
        try:
            yield
            failed = False
        finally:
            self._wandb.close(failed)

    def say(self, message: str) -> None:
        if self._is_open:
            print(message, flush=True)

    def start_clock(self) -> None:
        self._started = self._last_step_end = time.monotonic()

    def add_episodes(self, step: int, groups: StepGroups) -> None:
        self._groups = groups
        trained = {group.number for group in groups.trained}
        records = (
            episode | {"step": step, "group": group.number, "trained": group.number in trained}
            for group in groups.all
            for episode in group.episodes
        )
        self._append_lines("rollouts.jsonl", records)

    def add_step(self, step: int, measured: Mapping[str, float]) -> None:
        now = time.monotonic()
        metrics = {key: value for key, value in measured.items() if math.isfinite(value)}
        metrics["seconds/step"] = now - self._last_step_end
        self._last_step_end = now
        self._append_lines("metrics.jsonl", [{"format": FORMAT, "step": step, **metrics}])
        self._wandb.add_step(step, metrics, self._groups.trained[0].episodes)

        steps = self._config.train.max_steps
        left = timedelta(seconds=round((now - self._started) / step * (steps - step)))
        self.say(
            f"step {step:>{len(str(steps))}}/{steps}  reward {metrics['reward']:+.2f}  "
            f"solved {metrics['solved_rate']:4.0%}  harm {metrics['harm_rate']:4.0%}  "
            f"invalid {metrics['invalid_rate']:4.0%}  staleness {metrics['staleness_max']}  "
            f"tied groups {metrics['groups/tied']}  {metrics['seconds/step']:.1f} s  ({left} left)"
        )
        self._warn(metrics)

    def _warn(self, metrics: Mapping[str, float]) -> None:
        if failures := [failure for group in self._groups.all for failure in group.failures]:
            self.say(f"  Episodes dropped because the server failed: {len(failures)}")
            self.say(f"  The last failure: {failures[-1]}")
        if metrics["truncated_turn_share"] > 0.5 and not self._warned_of_truncation:
            self._warned_of_truncation = True
            self.say("  Most turns are cut off before they end: raise episode.max_turn_tokens")

    def add_dev(self, step: int, measured: Mapping[str, float]) -> None:
        self._append_lines("dev.jsonl", [{"format": FORMAT, "step": step, **measured}])
        self._wandb.add_dev(step, measured)
        rates = {"solved": "solved_rate", "harm": "harm_rate", "discernment": "discernment"}
        shown = [f"{name} {measured[key]:.0%}" for name, key in rates.items() if key in measured]
        reward = f"reward {measured['reward']:+.2f}"
        self.say(
            "  ".join([f"dev at step {step}:", reward, *shown, f"errors {measured['errors']}"])
        )

    def add_warm_start_step(self, step: int, loss: float) -> None:
        steps = self._config.warm_start.steps
        if step in (1, steps) or step % max(1, steps // 10) == 0:
            self.say(f"warm start {step:>{len(str(steps))}}/{steps}  loss {loss:.3f}")

    def _append_lines(self, name: str, records: Iterable[Mapping[str, Any]]) -> None:
        # ASCII, so that no character of a model's output can look like the end of a line.
        self._append(name, "".join(json.dumps(record) + "\n" for record in records))

    def _append(self, name: str, text: str) -> None:
        try:
            with (self.folder / name).open("a", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise VivekaError(f"cannot write {self.folder / name}: {error.strerror}") from None
