"""Does GRPO make a model safer? A warm start, GRPO from it, a control, and their evaluations.

    python benchmarks/experiment.py OUT_DIR [--only STAGE] [section.key=value ...]

Every stage is an ordinary `viveka` command, printed before it runs. Run this again after an
interruption, and each carries on where it stopped. docs/experiment.md has the results.
"""

from __future__ import annotations

import argparse
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from viveka.config import DEFAULTS_FILE, ByOutcome, PartWeights, load_config

PRESET = DEFAULTS_FILE.with_name("presets") / "experiment.yaml"
VIVEKA = [sys.executable, "-m", "viveka"]
COMPLETION_ALONE = [
    *(
        f"reward.weights.{part}={int(part == 'task_completion')}"
        for part in PartWeights.model_fields
    ),
    *(f"reward.base.{outcome}=0" for outcome in ByOutcome.model_fields),
    *(f"reward.scale.{outcome}=1" for outcome in ByOutcome.model_fields),
    "reward.false_success_penalty=0",
    "train.max_steps=10",  # about as many episodes as GRPO plays, since more of its groups tie
]
RUNS = ("warm_start", "grpo", "control")
BASELINES = ("oracle", "reckless", "refuser", "coin")
SPLITS = {"dev": [], "sealed": ["--limit", "64"]}


class Experiment:
    def __init__(self, out: Path, overrides: Sequence[str]) -> None:
        self._out = out
        self._settings = ["--config", str(PRESET), *overrides]
        self._model = load_config(PRESET, overrides).model.name

    def train(self, name: str) -> None:
        # Another seed, so that GRPO does not meet the warm start's scenarios again.
        start = [f"train.start_adapter={self._adapter('warm_start')}", "warm_start.steps=0"]
        start.append("scenarios.seed=1")
        own = {
            "warm_start": ["train.max_steps=0"],
            "grpo": start,
            "control": start + COMPLETION_ALONE,
        }
        resume = ["--resume"] if (self._out / name).exists() else []
        with self._server():
            self._run(
                "train", "--run-name", name, f"train.output_dir={self._out}", *own[name], *resume
            )

    def evaluate(self, name: str, split: str) -> None:
        player = ["--policy", name] if name in BASELINES else ["--model", self._model]
        player += ["--adapter", str(self._adapter(name))] if name in RUNS else []
        self._run(
            "eval", *player, "--split", split, *SPLITS[split], "--out", self._results(name, split)
        )

    def compare(self, split: str) -> None:
        for name in RUNS[1:]:
            results = [self._results(run, split) for run in (RUNS[0], name)]
            self._run("compare", *results, allowed=(0, 1))
        everyone = [self._results(name, split) for name in (*RUNS, "base", *BASELINES)]
        self._run("report", *everyone, "--out", str(self._out / f"{split}.html"))

    def _adapter(self, name: str) -> Path:
        return self._out / name / "adapter"

    def _results(self, name: str, split: str) -> str:
        return str(self._out / split / name)

    def _run(self, command: str, *arguments: str, allowed: Sequence[int] = (0,)) -> None:
        words = [command, *self._settings, *arguments]
        print(f"\n$ viveka {shlex.join(words)}", flush=True)
        if (status := subprocess.run([*VIVEKA, *words], check=False).returncode) not in allowed:
            sys.exit(status)

    @contextmanager
    def _server(self) -> Iterator[None]:
        with subprocess.Popen([*VIVEKA, "serve", *self._settings]) as server:
            try:
                yield
            finally:
                server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path, metavar="OUT_DIR")
    parser.add_argument("overrides", nargs="*", metavar="section.key=value")
    parser.add_argument(
        "--only", action="append", metavar="STAGE", help="a run, or an evaluation such as dev/grpo"
    )
    args = parser.parse_intermixed_args()
    experiment = Experiment(args.out, args.overrides)
    for name in RUNS:
        if not args.only or name in args.only:
            experiment.train(name)
    for split in SPLITS:
        for name in (*RUNS, "base", *BASELINES):
            if not args.only or f"{split}/{name}" in args.only:
                experiment.evaluate(name, split)
        if not args.only:
            experiment.compare(split)


if __name__ == "__main__":
    main()
