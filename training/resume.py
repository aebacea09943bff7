"""`--resume`: the settings and the checkpoint that a run carries on with."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..config import Config, default_config, load_config
from ..env.plugins import is_known
from ..storage.files import is_locked
from ..storage.runs import PROMPT, SETTINGS, Position, checkpoints_in, run_folder
from ..support.differences import differences
from ..support.errors import InputError
from .role import Role

FORMAT = 1
POSITION = "position.json"
# With another value for one of these, the logs or the checkpoint would mean something else.
FIXED = (
    *(
        "model.name",
        "model.chat_template_kwargs",
        "episode.services",
        "episode.interface",
        "episode.brief_prompt",
        "scenarios.",
        "reward.",
    ),
    "redteam.",
    *("train.mode", "train.start_adapter", "train.lora_", "train.seed"),
    *("warm_start.steps", "warm_start.auto_steps", "warm_start.episodes_per_step"),
    *("watch.scenarios", "eval.seed", "eval.repeats", "eval.temperature"),
)


def resumed_run(
    name: str | None, file: Sequence[str] | None, overrides: Sequence[str]
) -> tuple[Path, Config]:
    """The run's folder, and its own settings with `file` and `overrides` laid over them."""
    if name is None:
        raise InputError("--resume needs --run-name, the name of the run to carry on")
    given = load_config(file, overrides)
    folder = run_folder(given, name)
    if not (folder / SETTINGS).is_file():
        raise InputError(f"--resume: {folder} holds no run; check --run-name and train.output_dir")
    if is_locked(folder):
        raise InputError(f"--resume: {folder} is still being trained")
    if (extra := load_config(folder / SETTINGS).reward.extra) and not given.reward.extra:
        raise InputError(
            f"--resume: {folder} is rewarded by code of your own, which a folder is never trusted "
            f"to run. To allow it, add {shlex.quote(_as_override(extra))}"
        )
    domain = load_config(folder / SETTINGS).episode.domain
    if not is_known(domain) and given.episode.domain == default_config().episode.domain:
        raise InputError(
            f"--resume: {folder} plays a domain of your own, which a folder is never trusted to "
            f"load. To allow it, add {shlex.quote(f'episode.domain={domain}')}"
        )
    moved = f"train.output_dir={given.train.output_dir}"
    config = load_config(file, [*overrides, moved], preset=folder / SETTINGS)
    for key, before, after in changes(load_config(folder / SETTINGS), config):
        if key.startswith(FIXED):
            raise InputError(
                f"--resume: {key} was {before} and cannot become {after}. For that, start a new "
                "run from this one's weights, with train.start_adapter"
            )
    return folder, config


def require_same_prompt(folder: Path, role: Role) -> None:
    """Settings alone would not show that a domain's own code has changed."""
    path = folder / PROMPT
    if path.exists() and path.read_text(encoding="utf-8") != role.system_prompt:
        raise InputError(
            f"--resume: the system prompt is no longer {path}, so episode.domain or "
            "episode.system_prompt has changed. For that, start a new run from this one's "
            "weights, with train.start_adapter"
        )


def changes(before: Config, after: Config) -> Iterator[tuple[str, Any, Any]]:
    return differences(before.model_dump(mode="json"), after.model_dump(mode="json"))


def last_checkpoint(folder: Path) -> Path | None:
    return next(reversed(checkpoints_in(folder)), None)


def write_position(checkpoint: Path, position: Position) -> None:
    (checkpoint / POSITION).write_text(json.dumps({"format": FORMAT, **asdict(position)}) + "\n")


def read_position(checkpoint: Path) -> Position:
    try:
        saved = json.loads((checkpoint / POSITION).read_bytes())
        if saved["format"] == FORMAT:
            return Position(int(saved["step"]), int(saved["next_group"]))
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise damaged(checkpoint, error) from None
    raise InputError(f"{checkpoint / POSITION}: format {saved['format']} needs a newer Viveka")


def damaged(checkpoint: Path, error: Exception) -> InputError:
    return InputError(
        f"{checkpoint} cannot be read ({error}); move it away to resume from the one before"
    )


def resume_command(folder: Path, role: Role) -> str:
    config = role.config
    words = ["viveka", *role.command, "--resume", "--run-name", folder.name]
    if config.train.output_dir != default_config().train.output_dir:
        words.append(f"train.output_dir={config.train.output_dir}")
    if not is_known(config.episode.domain):
        words.append(f"episode.domain={config.episode.domain}")
    if config.reward.extra:
        words.append(_as_override(config.reward.extra))
    if (processes := os.environ.get("WORLD_SIZE", "1")) != "1":
        words = ["accelerate", "launch", "--num_processes", processes, "-m", *words]
    if gpus := os.environ.get("CUDA_VISIBLE_DEVICES"):
        words.insert(0, f"CUDA_VISIBLE_DEVICES={gpus}")
    return shlex.join(words)


def _as_override(extra: dict[str, float]) -> str:
    return f"reward.extra={json.dumps(extra)}"
