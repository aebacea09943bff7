"""How fast training goes, and how much of what is sampled it uses.

    python benchmarks/training.py [--stand-in SIZE] [--steps N] [--config FILE] [key=value ...]

It starts the server, and trains twice as a user would: N steps with generation and training taking
turns, then ten times as many with the two overlapping. The server and the trainer each get a GPU,
or else one core. docs/speed.md explains the figures.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from unittest import mock

import torch
from transformers.utils.logging import disable_progress_bar

from viveka.benchmarks.training_speed.rollout_loop import turns_a_second
from viveka.config import Config, load_config
from viveka.doctor.stand_in import SIZES, save_stand_in
from viveka.inference.client import RolloutServer

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.support.servers import VLLM_PYTHON, running_server

GPUS = min(2, torch.cuda.device_count())
EPISODE_LENGTHS = (10, 30, 300)


@dataclass(frozen=True)
class Run:
    steps: list[dict[str, float]]
    cached_share: float

    def total(self, key: str) -> float:
        return sum(step[key] for step in self.steps)

    def share(self, key: str, whole: str) -> float:
        return self.total(key) / self.total(whole)

    @property
    def rate(self) -> float:
        return self.share("episodes/trained", "seconds/step")


def train(config: Config, settings: Sequence[str], folder: Path) -> Run:
    hits, queries = _cache_counts(config)
    command = [sys.executable, "-m", "viveka", "train", *settings, "--run-name", folder.name]
    command += [f"train.output_dir={folder.parent}", "train.wandb_project=", "watch.every_steps=0"]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0,1").split(",")
    own_gpu = {"CUDA_VISIBLE_DEVICES": visible[GPUS - 1]} if GPUS else {}
    with _one_core(1):
        if status := subprocess.call(command, stdout=sys.stderr, env=os.environ | own_gpu):
            sys.exit(status)
    more_hits, more_queries = _cache_counts(config)
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    return Run(list(map(json.loads, lines)), (more_hits - hits) / (more_queries - queries))


def _cache_counts(config: Config) -> list[float]:
    page = RolloutServer(config.server).call("GET", "/metrics").text
    patterns = (rf"^vllm:prefix_cache_{n}_total\{{.*\}} (\S+)" for n in ("hits", "queries"))
    return [sum(map(float, re.findall(pattern, page, re.MULTILINE))) for pattern in patterns]


@contextmanager
def _one_core(index: int) -> Iterator[None]:
    """For this process and those that it starts, unless there is a GPU."""
    if GPUS or not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[index % len(cores)]])
    try:
        with mock.patch.dict(os.environ, OMP_NUM_THREADS="1"):
            yield
    finally:
        os.sched_setaffinity(0, cores)


def figures(taking_turns: Run, overlapped: Run) -> dict[str, str]:
    count = len(taking_turns.steps)
    generating = taking_turns.total("seconds/waiting") / count
    training = taking_turns.total("seconds/step") / count - generating
    ideal = (generating + training) / max(generating, training)
    gain, run = overlapped.rate / taking_turns.rate, overlapped
    saving = run.share("unpacked_tokens", "forwarded_tokens")
    early, whole = run.steps[:count], run.steps
    memory = {
        f"MiB at most, {key[7:]}: {count} and {len(whole)} steps": ", ".join(
            f"{max(step[key] for step in steps):,.0f}" for steps in (early, whole)
        )
        for key in whole[0]
        if key.startswith("memory/")
    }
    return {
        "Prompt tokens served from the prefix cache": f"{run.cached_share:.1%}",
        "Tokens forwarded an episode": f"{run.share('forwarded_tokens', 'episodes/trained'):,.0f}",
        "  times fewer than with one row a turn": f"{saving:.1f}",
        "Seconds a step, taking turns: G, T": f"{generating:.2f}, {training:.2f}",
        "Trained episodes a second: in turns, async": f"{taking_turns.rate:.2f}, {run.rate:.2f}",
        "  async over taking turns": f"{gain:.2f}",
        f"  share of (G+T)/max(G,T), which is {ideal:.2f}": f"{gain / ideal:.0%}",
        "Time spent loading adapters": f"{run.share('seconds/paused', 'seconds/step'):.2%}",
        "Sampled tokens thrown away as stale": f"{run.share('stale_tokens', 'sampled_tokens'):.1%}",
        **memory,
        "Trained episodes a GPU-hour": f"{run.rate * 3600 / GPUS:,.0f}" if GPUS else "no GPU",
        "Turns an episode": f"{fmean(step['turns_mean'] for step in whole):.1f}",
        "Groups tied a step": f"{run.total('groups/tied') / len(whole):.2f}",
        "Episodes lost to the server": f"{run.total('episodes/failed'):.0f}",
        "Largest log-probability gap, trainer to server": f"{whole[0]['logprob_gap_max']:.1e}",
    }


def time_training(
    file: str | None, overrides: list[str], steps: int, scratch: Path
) -> dict[str, str]:
    engine = load_config(file, overrides).server.engine
    on_cpu_vllm = not GPUS and (engine == "vllm" or (engine == "auto" and VLLM_PYTHON.exists()))
    engine = "vllm" if on_cpu_vllm or (GPUS and engine == "auto") else engine
    file_flag = ["--config", file] if file else []
    with ExitStack() as stack:
        with _one_core(0):
            arguments = [*file_flag, *overrides, f"server.engine={engine}"]
            server = stack.enter_context(running_server(arguments, vllm=on_cpu_vllm))
        config = load_config(file, [*overrides, server[-1]])
        in_turns = [*server, "train.max_staleness=0", f"train.max_steps={steps}"]
        overlapped = [*server, f"train.max_steps={10 * steps}"]
        runs = (
            train(config, in_turns, scratch / "turns"),
            train(config, overlapped, scratch / "async"),
        )
    return {"Server": "vLLM" if engine == "vllm" else "embedded"} | figures(*runs)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("overrides", nargs="*", metavar="section.key=value")
    parser.add_argument("--config", metavar="FILE")
    parser.add_argument("--steps", type=int, default=4, metavar="N")
    parser.add_argument("--stand-in", choices=SIZES, help="make a model, in place of model.name")
    args = parser.parse_intermixed_args()
    disable_progress_bar()
    with tempfile.TemporaryDirectory() as scratch:
        if args.stand_in:
            model = Path(scratch, "model")
            save_stand_in(load_config(args.config, args.overrides), args.stand_in, model)
            torch.cuda.empty_cache()
            args.overrides.append(f"model.name={model}")
        measured = time_training(args.config, args.overrides, args.steps, Path(scratch))
        config = load_config(args.config, args.overrides)
        with _one_core(0):
            for length in (None, *EPISODE_LENGTHS):
                episodes = f"episodes of {length} turns" if length else "the oracle's episodes"
                measured[f"Rollout turns a second, {episodes}"] = (
                    f"{turns_a_second(config, length):,.0f}"
                )

    hardware = f"{GPUS} x {torch.cuda.get_device_name()}" if GPUS else "one CPU core each"
    libraries = (f"{name} {version(name)}" for name in ("torch", "transformers", "trl", "peft"))
    print(f"{args.stand_in or config.model.name} on {hardware}; {', '.join(libraries)}")
    for name, figure in measured.items():
        print(f"{name:<50}{figure}")


if __name__ == "__main__":
    main()
