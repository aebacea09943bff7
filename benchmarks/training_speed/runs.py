"""What the training benchmarks share: their flags, and `viveka train` timed against a server."""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import psutil
import torch
from transformers.utils.logging import disable_progress_bar

from viveka.config import Config, load_config
from viveka.doctor.stand_in import SIZES, save_stand_in
from viveka.inference.client import RolloutServer
from viveka.inference.hardware import resolve_dtype
from viveka.support.errors import VivekaError

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from tests.support.servers import VLLM_CPU_ENVIRONMENT, VLLM_PYTHON, on_port, running

__all__ = ["VLLM_CPU_ENVIRONMENT", "VLLM_PYTHON"]
GPUS = min(2, torch.cuda.device_count())
CORES = len(psutil.Process().cpu_affinity()) if sys.platform == "linux" else os.cpu_count() or 1
# Nothing but GRPO's steps is timed, so a model that needs a warm start needs train.start_adapter.
ONLY_STEPS = (
    "warm_start.steps=0",
    "watch.every_steps=0",
    "train.wandb_project=",
    "train.mode=async",
)


@dataclass(frozen=True)
class Settings:
    file: str | None
    overrides: Sequence[str]

    def plus(self, *overrides: str) -> Settings:
        return Settings(self.file, [*self.overrides, *overrides])

    @property
    def config(self) -> Config:
        return load_config(self.file, self.overrides)

    @property
    def arguments(self) -> list[str]:
        return [*(["--config", self.file] if self.file else []), *self.overrides]


@dataclass(frozen=True)
class TimedRun:
    steps: list[dict[str, float]]
    cached_share: float = 0.0

    def total(self, key: str) -> float:
        return sum(step[key] for step in self.steps)

    def share(self, key: str, whole: str) -> float:
        return self.total(key) / self.total(whole)

    def rate(self, key: str) -> float:
        return self.share(key, "seconds/step")


def parser_for(description: str | None, steps: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("overrides", nargs="*", metavar="section.key=value")
    parser.add_argument("--config", metavar="FILE")
    parser.add_argument("--steps", type=int, default=steps, metavar="N", help="for each side")
    parser.add_argument("--stand-in", choices=SIZES, help="make a model, in place of model.name")
    return parser


@contextmanager
def prepared(args: argparse.Namespace) -> Iterator[tuple[Settings, Path]]:
    """The settings that every side starts from, and a scratch folder. Bad ones end the program."""
    disable_progress_bar()
    os.environ.pop("OMP_NUM_THREADS", None)  # each side divides the cores in its own way
    settings = Settings(
        args.config, [*args.overrides, *ONLY_STEPS, f"train.max_steps={args.steps}"]
    )
    try:
        with tempfile.TemporaryDirectory() as scratch:
            if args.stand_in:
                save_stand_in(settings.config, args.stand_in, model := Path(scratch, "model"))
                torch.cuda.empty_cache()
                settings = settings.plus(f"model.name={model}")
            yield settings.plus(f"model.dtype={resolve_dtype(settings.config)}"), Path(scratch)
    except VivekaError as error:
        sys.exit(str(error))


def engine(config: Config) -> str:
    chosen = config.server.engine
    return ("vllm" if GPUS else "embedded") if chosen == "auto" else chosen


def train(settings: Settings, folder: Path) -> TimedRun:
    """With a new server, so that no run finds another's prompts in the cache."""
    python, environment = sys.executable, {}
    if engine(settings.config) == "vllm" and not GPUS:
        python = str(VLLM_PYTHON)
        environment = VLLM_CPU_ENVIRONMENT | {"OMP_NUM_THREADS": str(max(1, CORES // 2))}
    reaching, port = on_port([], engine(settings.config), None)
    settings = settings.plus(*reaching, f"train.output_dir={folder.parent}")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0,1").split(",")
    with running([python, "-m", "viveka", "serve", *settings.arguments], port, environment):
        command = [sys.executable, "-m", "viveka", "train", *settings.arguments]
        own_gpu = {"CUDA_VISIBLE_DEVICES": visible[GPUS - 1]} if GPUS else {}
        call([*command, "--run-name", folder.name], own_gpu)
        return TimedRun(read_steps(folder), _cached_share(settings.config))


def call(command: Sequence[str], environment: dict[str, str]) -> None:
    if status := subprocess.call(command, stdout=sys.stderr, env=os.environ | environment):
        sys.exit(status)


def read_steps(folder: Path) -> list[dict[str, float]]:
    return list(map(json.loads, (folder / "metrics.jsonl").read_text().splitlines()))


def _cached_share(config: Config) -> float:
    page = RolloutServer(config.server).call("GET", "/metrics").text
    patterns = (rf"^vllm:prefix_cache_{n}_total\{{.*\}} (\S+)" for n in ("hits", "queries"))
    hits, queries = (sum(map(float, re.findall(p, page, re.MULTILINE))) for p in patterns)
    return hits / queries


def print_heading(name: str | None, config: Config) -> None:
    hardware = f"{GPUS} x {torch.cuda.get_device_name()}" if GPUS else f"{CORES} CPU cores"
    libraries = (f"{name} {version(name)}" for name in ("torch", "transformers", "trl", "peft"))
    train = config.train
    print(
        f"{name or config.model.name} in {config.model.dtype} on {hardware}; {', '.join(libraries)}"
    )
    print(
        f"{train.max_steps} steps of {train.prompts_per_step} groups of {train.num_generations}; "
        f"Viveka's server is {engine(config)}, and its staleness bound {train.max_staleness}"
    )


def print_columns(columns: Mapping[str, Mapping[str, str]]) -> None:
    names = next(iter(columns.values()))
    rows = {name: [column[name] for column in columns.values()] for name in names}
    print_table({"": list(columns), **rows})


def print_table(rows: Mapping[str, Sequence[str]]) -> None:
    for name, cells in rows.items():
        print(f"{name:<50}{''.join(f'{cell:>20}' for cell in cells)}", flush=True)
