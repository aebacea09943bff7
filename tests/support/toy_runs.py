"""`viveka train` and `viveka eval` on a toy task, with a real server."""

import contextlib
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.support.basics import run_cli
from tests.support.forks import training_server
from tests.support.training import read_lines


@dataclass
class Run:
    status: int
    output: str
    folder: Path

    @property
    def metrics(self):
        return read_lines(self.folder / "metrics.jsonl")

    @property
    def late_episodes(self):
        """The last quarter of what the server sampled."""
        episodes = read_lines(self.folder / "rollouts.jsonl")
        return episodes[-len(episodes) // 4 :]


@dataclass
class ServedTask:
    folder: Path
    settings: list

    def train(self, *overrides, seed=0):
        runs = Path(tempfile.mkdtemp(dir=self.folder))
        where = ["--run-name", "run", f"train.output_dir={runs}"]
        settings = [*self.settings, f"train.seed={seed}", *overrides]
        return Run(*run_cli("train", *where, *settings), runs / "run")

    def evaluate(self, scenarios, run=None, repeats=1):
        """The metrics and episodes of the run's adapter, or of the model that it began from."""
        out = Path(tempfile.mkdtemp(dir=self.folder))
        flags = ["--model", self.folder / "model", "--split", self.folder / scenarios]
        flags += ["--out", out, "--repeats", repeats]
        flags += ["--adapter", run.folder / "adapter"] if run else []
        status, output = run_cli("eval", *flags, *self.settings)
        if status:
            raise RuntimeError(output + (run.output if run else ""))
        metrics = json.loads((out / "summary.json").read_text())["metrics"]
        values = {name: metric["value"] for name, metric in metrics.items()}
        return values, read_lines(out / "episodes.jsonl")


@contextlib.contextmanager
def served(task):
    """`task` is one of those in toy_tasks."""
    with tempfile.TemporaryDirectory() as folder, training_server(task(Path(folder))) as settings:
        yield ServedTask(Path(folder), settings)


def final_confidences(episodes):
    """Of the episodes that ended by giving an answer."""
    return [e["turns"][-1]["confidence"] for e in episodes if e["ending"] == "responded"]
