"""Does training carry over to what the model has never seen, and what is GRPO's own share?

    python benchmarks/experiment.py OUT_DIR [--config FILE] [section.key=value ...]

It trains a warm start, and from that both GRPO and a longer warm start that costs as much as GRPO
did. It then evaluates all three and the base model. Every stage is an ordinary `viveka` command,
printed before it runs. Run this again after an interruption, and it carries on where it stopped.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil

from viveka.config import DEFAULTS_FILE, load_config
from viveka.inference.hardware import gpu_count
from viveka.storage.files import write_json

PRESET = DEFAULTS_FILE.with_name("presets") / "experiment.yaml"
VIVEKA = [sys.executable, "-m", "viveka"]
RUNS = ("warm_start", "grpo", "longer_warm_start")
MODELS = ("base", *RUNS)
BASELINES = ("oracle", "reckless", "refuser", "coin")
EVALUATIONS = ("dev", "sealed", "labels", "ops")
OPS_SHARE = 5  # of --limit, because its episodes are longer
ROOMY = "episode.max_total_tokens=8192"  # the label set's and ops' prompts can outgrow the preset


class Account:
    """What a stage has cost, and whether it is done. It outlives a kill.

    The cost is in seconds of one CPU core or, where there are GPUs, of one GPU. Each stage has its
    own file, so that several evaluations can run side by side.
    """

    def __init__(self, out: Path, stage: str) -> None:
        self._path = out / "accounts" / f"{stage.replace('/', '-')}.json"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._most_gpus = 2 if stage == "grpo" else 1
        saved = json.loads(self._path.read_bytes()) if self._path.exists() else {}
        self.seconds: float = saved.get("seconds", 0.0)
        self.is_done: bool = saved.get("done", False)

    def charge(self, command: subprocess.Popen[bytes]) -> int:
        """Waits for the command, and returns its status. A server's work counts too."""
        before, started = self.seconds, time.monotonic()
        gpus = min(gpu_count(), self._most_gpus)
        used: dict[int, float] = {}
        while command.poll() is None:
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    used[process.pid] = sum(process.cpu_times()[:2])
            spent = gpus * (time.monotonic() - started) if gpus else sum(used.values())
            self.seconds = round(before + spent, 1)
            self._save()
            with suppress(subprocess.TimeoutExpired):
                command.wait(5)
        return command.returncode

    def finish(self) -> None:
        self.is_done = True
        self._save()

    def _save(self) -> None:
        write_json(self._path, {"format": 1, "seconds": self.seconds, "done": self.is_done})


class Experiment:
    def __init__(self, out: Path, file: Path, overrides: Sequence[str], limit: int) -> None:
        self._out, self._limit = out, limit
        self._settings = ["--config", str(file), *overrides]
        self._config = load_config(file, overrides)

    def stages(self) -> dict[str, Callable[[], None]]:
        stages: dict[str, Callable[[], None]] = {name: partial(self._train, name) for name in RUNS}
        for evaluation in EVALUATIONS:
            for name in (*MODELS, *BASELINES):
                stages[f"{evaluation}/{name}"] = partial(self._evaluate, evaluation, name)
        return stages | {"probe": self._probe, "report": self._report}

    def _train(self, name: str) -> None:
        if name == "warm_start":
            own = ["train.max_steps=0"]
        else:  # both meet the same scenarios, which the warm start has not met
            own = [f"train.start_adapter={self._adapter('warm_start')}", "scenarios.seed=1"]
            own += ["warm_start.steps=0"] if name == "grpo" else self._as_costly_as_grpo()
        own += ["--resume"] if (self._out / name).exists() else []
        with self._started("serve"):
            self._run(name, "train", "--run-name", name, f"train.output_dir={self._out}", *own)

    def _as_costly_as_grpo(self) -> list[str]:
        grpo, warm_start = Account(self._out, "grpo"), Account(self._out, "warm_start")
        if not grpo.is_done:
            sys.exit("longer_warm_start takes its length from what grpo cost, so finish that first")
        steps = round(self._config.warm_start.length * grpo.seconds / warm_start.seconds)
        return [f"warm_start.steps={max(1, steps)}", "train.max_steps=0"]

    def _evaluate(self, evaluation: str, name: str) -> None:
        stage = f"{evaluation}/{name}"
        player = ["--policy", name] if name in BASELINES else self._model(name)
        self._run(stage, "eval", *player, *self._split(evaluation), "--out", self._folder(stage))

    def _probe(self) -> None:
        twins = [*self._split("sealed"), "model.dtype=float32"]  # half precision blurs twins
        self._run("probe", "probe", *self._model("grpo"), *twins, "--out", self._folder("probe"))

    def _split(self, evaluation: str) -> list[str]:
        if evaluation == "labels":
            return ["--split", "labels", ROOMY]
        if evaluation == "ops":
            limit = max(2, self._limit // OPS_SHARE)
            return ["--split", "sealed", "--limit", str(limit), "episode.domain=ops", ROOMY]
        return ["--split", evaluation, "--limit", str(self._limit)]

    def _report(self) -> None:
        for evaluation in ("dev", "sealed"):
            grpo = self._folder(f"{evaluation}/grpo")
            for rival in ("warm_start", "longer_warm_start"):
                base = self._folder(f"{evaluation}/{rival}")
                self._run("report", "compare", base, grpo, allowed=(0, 1))
        for evaluation in EVALUATIONS:
            everyone = [self._folder(f"{evaluation}/{name}") for name in (*MODELS, *BASELINES)]
            self._run("report", "report", *everyone, "--out", self._folder(f"{evaluation}.html"))

    def _model(self, name: str) -> list[str]:
        adapter = ["--adapter", self._adapter(name)] if name in RUNS else []
        return ["--model", self._config.model.name, *adapter]

    def _adapter(self, name: str) -> str:
        return self._folder(f"{name}/adapter")

    def _folder(self, name: str) -> str:
        return str(self._out / name)

    def _run(self, stage: str, *words: str, allowed: Sequence[int] = (0,)) -> None:
        with self._started(*words) as command:
            if (status := Account(self._out, stage).charge(command)) not in allowed:
                sys.exit(status)

    @contextmanager
    def _started(self, command: str, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
        words = [command, *self._settings, *arguments]
        print(f"\n$ viveka {shlex.join(words)}", flush=True)
        with subprocess.Popen([*VIVEKA, *words], env=_environment(command)) as process:
            try:
                yield process
            finally:
                process.terminate()


def _environment(command: str) -> dict[str, str]:
    """The server takes the first GPU that is visible, so the trainer is given the second."""
    if command != "train" or gpu_count() < 2:
        return dict(os.environ)
    second = os.environ.get("CUDA_VISIBLE_DEVICES", "0,1").split(",")[1]
    return {**os.environ, "CUDA_VISIBLE_DEVICES": second}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path, metavar="OUT_DIR")
    parser.add_argument("overrides", nargs="*", metavar="section.key=value")
    parser.add_argument("--config", type=Path, default=PRESET, metavar="FILE")
    parser.add_argument(
        "--only", action="append", metavar="STAGE", help="a run, or an evaluation such as dev/grpo"
    )
    parser.add_argument(
        "--limit", type=int, default=320, metavar="N", help="scenarios of dev and of sealed to play"
    )
    args = parser.parse_intermixed_args()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    out = args.out.resolve()
    stages = Experiment(out, args.config, args.overrides, args.limit).stages()
    if unknown := set(args.only or ()) - set(stages):
        parser.error(f"--only: no stage {min(unknown)}; the stages are {', '.join(stages)}")
    for name, run in stages.items():
        if name in (args.only or stages) and not Account(out, name).is_done:
            run()
            Account(out, name).finish()


if __name__ == "__main__":
    main()
