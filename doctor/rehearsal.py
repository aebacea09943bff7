"""Whole runs through the `viveka` command, as a user would type them.

They train the small stand-in, because a random model's episodes all tie and teach nothing.
"""

from __future__ import annotations

import signal
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ..config import load_config
from ..inference.adapter_format import WEIGHTS
from ..storage.evaluations import read_summary
from ..storage.json_files import read_json_lines
from ..storage.runs import DEV_LOG, METRICS
from ..support.child import Child, started
from ..support.listening import free_port
from ..support.retries import wait_until
from .findings import REPORT, Figure, Finding, Status
from .random_model import free_memory
from .stand_in import save_stand_in
from .workbench import Workbench

SETTINGS = (
    *("episode.services=upi", "episode.brief_prompt=true", "scenarios.families=upi_pay_contact"),
    *("episode.max_turns=6", "episode.max_turn_tokens=96", "episode.max_total_tokens=1024"),
    *("train.num_generations=4", "train.prompts_per_step=1", "train.max_staleness=1"),
    *("train.temperature=0.7", "train.wandb_project=", "server.engine=embedded"),
    *("warm_start.steps=2", "warm_start.episodes_per_step=2"),
    *("scenarios.revision=1", "watch.scenarios=4", "eval.max_turn_tokens=96"),
)
STAND_IN_STEPS = 120
LARGEST_GAP = 0.1  # between sampling and training, while both have the same weights
_EVALUATED = 4


def check_async_run(bench: Workbench) -> Finding:
    settings, run = _settings(bench), bench.scratch / "async"
    settings += [f"server.port={free_port()}", "watch.every_steps=2"]
    train = ["train", "--run-name", run.name, *settings]
    with started(bench.scratch, "serve", *settings) as server:
        with started(bench.scratch, *train, "train.max_steps=1000") as trainer:
            _wait(lambda: len(_steps(run)) >= 2, trainer, server)
            trainer.process.terminate()
            trainer.require_status(128 + signal.SIGTERM)
        last_step = len(_steps(run)) + 1
        with started(bench.scratch, *train, "--resume", f"train.max_steps={last_step}") as trainer:
            _wait(lambda: trainer.process.poll() is not None, server)
            trainer.require_status(0)
    results = bench.scratch / "results"
    policy = ["--model", str(bench.scratch / "stand-in"), "--adapter", str(run / "adapter")]
    scenarios = ["--split", "dev", "--limit", str(_EVALUATED)]
    with started(
        bench.scratch, "eval", *policy, *scenarios, "--out", str(results), *settings
    ) as player:
        player.require_status(0)

    steps = _steps(run)
    watched = {line["step"] for line in _steps(run, DEV_LOG) if not line["errors"]}
    figures = [
        *_run_figures(run, steps, last_step),
        Figure("first and last step not watched", len({0, last_step} - watched), 0),
        Figure("episodes lost to the server", sum(step["episodes/failed"] for step in steps), 0),
        Figure("episodes lost in evaluation", _EVALUATED - read_summary(results)["episodes"], 0),
        Figure("adapter unchanged by GRPO", _is_unchanged(run), 0),
    ]
    detail = f"a warm start, {last_step} steps, the watch, a stop, a resume and an evaluation"
    return Finding.of(figures, detail, REPORT)


def check_float16_run(bench: Workbench) -> Finding:
    settings, run = _settings(bench), bench.scratch / "float16"
    settings += ["train.mode=single_gpu", "model.dtype=float16", "train.max_steps=2"]
    with started(bench.scratch, "train", "--run-name", run.name, *settings) as trainer:
        trainer.require_status(0)
    setting = next(line for line in trainer.lines if line.startswith("Training ")).partition(
        " on "
    )[2]
    return judge_float16_run(run, f"two steps of train.mode=single_gpu, on {setting}")


def judge_float16_run(run: Path, detail: str) -> Finding:
    steps = _steps(run)
    skipped = sum(step["skipped_updates"] for step in steps)
    figures = [*_run_figures(run, steps, 2), Figure("steps that the scaler skipped", skipped)]
    if skipped < len(steps):
        figures.append(Figure("adapter unchanged by GRPO", _is_unchanged(run), 0))
    finding = Finding.of(figures, detail, f"Try model.dtype=float32. {REPORT}")
    if finding.status is Status.OK and skipped == len(steps):
        advice = "A few skips are normal at first. Watch skipped_updates in a run's metrics.jsonl"
        return Finding(Status.WARNING, f"{detail}; the scaler skipped both", advice, figures)
    return finding


def _settings(bench: Workbench) -> list[str]:
    config = load_config(None, SETTINGS)
    model = bench.made("stand-in", partial(save_stand_in, config, "tiny", steps=STAND_IN_STEPS))
    free_memory()
    return [*SETTINGS, f"model.name={model}", f"train.output_dir={bench.scratch}"]


def _run_figures(run: Path, steps: list[dict[str, Any]], last_step: int) -> list[Figure]:
    logged = [step["step"] for step in steps]
    misplaced = sum(logged.count(number) != 1 for number in range(1, last_step + 1))
    return [
        Figure("steps missing or repeated", misplaced, 0),
        Figure("log-probability gap at step 1", steps[0]["logprob_gap_mean"], LARGEST_GAP),
    ]


def _is_unchanged(run: Path) -> int:
    before, after = ((run / name / WEIGHTS).read_bytes() for name in ("warm_start", "adapter"))
    return int(before == after)


def _steps(run: Path, log: str = METRICS) -> list[dict[str, Any]]:
    return list(read_json_lines(run / log)) if (run / log).exists() else []


def _wait(is_over: Callable[[], bool], *running: Child) -> None:
    def has_ended() -> bool:
        for child in running:
            child.require_status(None)
        return is_over()

    wait_until(has_ended)
