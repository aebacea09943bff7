"""A run's folder: choosing it, and changing it so that a kill at any moment leaves it usable."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..config import Config
from ..support.errors import InputError
from .files import flush_to_disk, mend_last_line, writing

MAX_NAME_BYTES = 200
SETTINGS = "config.yaml"
METRICS = "metrics.jsonl"
ROLLOUTS = "rollouts.jsonl"
DEMONSTRATIONS = "demonstrations.jsonl"
DEV_LOG = "dev.jsonl"
PROMPT = "system_prompt.txt"
TOOLS = "tools.json"
ROLLED_BACK = "rolled_back"
WARM_START_CHECKPOINT = "warm-start-checkpoint"


@dataclass(frozen=True)
class Position:
    """How far a run has come."""

    step: int = 0  # the optimizer steps taken; the weights are policy version step + 1
    next_group: int = 0


def run_folder(config: Config, name: str | None) -> Path:
    if name is None:
        name = f"run-{datetime.now():%Y%m%d-%H%M%S}"
    is_plain = name.isprintable() and not set(name) & set("/\\") and not name.startswith(".")
    if not is_plain or not 0 < len(name.encode()) <= MAX_NAME_BYTES:
        raise InputError(
            f"--run-name {name[:80]!r}: use a short name with no slash and no leading dot; "
            "train.output_dir chooses the folder above it"
        )
    return config.train.output_dir.expanduser() / name


def new_run_folder(config: Config, name: str | None) -> Path:
    """Where a run of this name would go. The folder is made later, once the run can start."""
    folder = run_folder(config, name)
    if folder.exists():
        raise taken(folder)
    return folder


def taken(folder: Path) -> InputError:
    return InputError(
        f"{folder} already exists and will not be overwritten; change --run-name, "
        "or carry that run on with --resume"
    )


def checkpoints_in(folder: Path, kind: str = "checkpoint") -> list[Path]:
    """Oldest first. One that is still being written has another name."""
    named = ((re.fullmatch(rf"{kind}-(\d+)", path.name), path) for path in folder.iterdir())
    return [path for _, path in sorted((int(name[1]), path) for name, path in named if name)]


def roll_back(log: Path, step: int) -> int:
    """Moves the lines after `step` to rolled_back/, and returns how many there were."""
    if not log.exists():
        return 0
    with writing(log), log.open("r+b") as file:
        mend_last_line(log)
        kept = 0
        for number, line in enumerate(file, start=1):
            try:
                if line.strip() and json.loads(line)["step"] > step:
                    break
            except (ValueError, LookupError, TypeError):
                raise InputError(f"{log}: line {number} is damaged; delete that line") from None
            kept += len(line)
        file.seek(kept)
        if later := file.readlines():
            aside = log.parent / ROLLED_BACK / log.name
            aside.parent.mkdir(exist_ok=True)
            mend_last_line(aside)
            with aside.open("ab") as saved:
                saved.writelines(later)
            flush_to_disk(aside)
            file.truncate(kept)
    return len(later)
