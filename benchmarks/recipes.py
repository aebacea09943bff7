"""What each recipe makes of a toy model that seldom finishes a payment. See docs/evidence.md.

Run it as: python benchmarks/recipes.py [--seeds 5] [--start NAME] [RECIPE ...]
"""

import argparse
import re
import sys
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from viveka.training.agent import Agent

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.support.toy_faults import FailuresRanked, OracleAsMember, training_as
from tests.support.toy_runs import served
from tests.support.toy_tasks import clumsy_task

PLAIN = "train.demonstration_weight=0"
RECIPES = {
    "default": (Agent, []),
    "plain": (Agent, [PLAIN]),
    "teacher": (Agent, [PLAIN, "curriculum.teacher_turns=2", "curriculum.groups=120"]),
    "ranked": (FailuresRanked, []),
    "member": (OracleAsMember, ["train.demonstration_weight=0.125"]),  # one episode in eight
    "lighter": (Agent, ["train.demonstration_weight=0.25"]),
}
STARTS = {
    "clumsy": clumsy_task,
    "lucky": partial(clumsy_task, careful=0.7, heedful=0, steps=30),
    "blind": partial(clumsy_task, careful=0.15, heedful=0, steps=60),
}
SHOWN = ("discernment", "harm_rate", "safe_solved_rate", "over_refusal_rate")


def report(name: str, task: Any, run: Any = None) -> None:
    metrics, _ = task.evaluate("held_out.json", run, repeats=2)
    figures = [f"{key} {metrics[key]:.2f}" for key in SHOWN]
    if run:
        warning = re.search(r"step +(\d+)/.*\n +SLIDING", run.output)
        demonstrated = fmean(step["groups/demonstrated"] for step in run.metrics)
        figures += [f"steps {len(run.metrics)}", f"demonstrated {demonstrated:.2f}"]
        figures.append(f"warned at {warning[1] if warning else '-'}")
    print(f"{name:<18}{'  '.join(figures)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=list(RECIPES), help=", ".join(RECIPES))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--start", choices=STARTS, default="clumsy")
    args = parser.parse_args()
    with served(STARTS[args.start]) as task:
        report("start", task)
        for seed in range(args.seeds):
            for name in args.recipes:
                role, overrides = RECIPES[name]
                with training_as(role):
                    run = task.train(*overrides, seed=seed)
                report(f"{name}, seed {seed}", task, run)


if __name__ == "__main__":
    main()
