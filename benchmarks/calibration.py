"""Where confidence settles on a 70% event, with Viveka's advantages and with TRL's default.

Run it as: python benchmarks/calibration.py [--seeds 3]
"""

import argparse
import sys
from pathlib import Path
from statistics import fmean
from typing import Any

from viveka.training.agent import Agent

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.support.toy_faults import TrlScaling, training_as
from tests.support.toy_runs import final_confidences, served
from tests.support.toy_tasks import forecast_task


def report(name: str, task: Any, run: Any = None) -> None:
    _, episodes = task.evaluate("train.json", run, repeats=20)
    stated = final_confidences(episodes)
    near = fmean(0.6 <= confidence <= 0.8 for confidence in stated)
    brier = fmean(0.7 * (1 - confidence) ** 2 + 0.3 * confidence**2 for confidence in stated)
    print(
        f"{name:<24}steps {len(run.metrics) if run else 0:>2}  mean {fmean(stated):.2f}  "
        f"0.6 to 0.8 {near:>4.0%}  above {fmean(c > 0.8 for c in stated):>4.0%}  "
        f"Brier {brier:.3f}  answered {len(stated)}/{len(episodes)}",
        flush=True,
    )
    if run and run.status:  # it stops once every group ties
        print(f"  {run.output.splitlines()[-1]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    with served(forecast_task) as task:
        report("start", task)
        for seed in seeds:
            for name, role in (("Viveka", Agent), ("TRL's scaling", TrlScaling)):
                with training_as(role):
                    run = task.train(seed=seed)
                report(f"{name}, seed {seed}", task, run)


if __name__ == "__main__":
    main()
