"""How much overlapping generation with training gains, and how much of what is sampled is used.

    python benchmarks/training.py [--stand-in SIZE] [--steps N] [--config FILE] [key=value ...]

It trains twice as a user would, for N steps from the same weights on the same scenarios: with
generation and training taking turns, and with the two overlapping. The server and the trainer each
get a GPU. On a CPU each gets half the cores, except that the trainer uses them all when it takes
turns. A third, longer run is only for memory.
"""

from __future__ import annotations

from statistics import fmean

from viveka.benchmarks.training_speed import runs
from viveka.benchmarks.training_speed.rollout_loop import turns_a_second
from viveka.benchmarks.training_speed.runs import GPUS, TimedRun
from viveka.config import Config

EPISODE_LENGTHS = (10, 30, 300)
TRAINED = "episodes/trained"
TOTALS = {
    "Episodes played": "episodes/played",
    "Episodes trained on": TRAINED,
    "Groups tied": "groups/tied",
    "Demonstrations": "groups/demonstrated",
    "Tokens sampled": "sampled_tokens",
    "Tokens forwarded in training": "forwarded_tokens",
    "Episodes lost to the server": "episodes/failed",
}


def column(run: TimedRun) -> dict[str, str]:
    rate = run.rate(TRAINED)
    return {
        **{name: f"{run.total(key):,.0f}" for name, key in TOTALS.items()},
        "Turns an episode": f"{fmean(step['turns_mean'] for step in run.steps):.1f}",
        "Seconds in all": f"{run.total('seconds/step'):,.1f}",
        "  waiting for episodes": f"{run.total('seconds/waiting'):,.1f}",
        "  training": f"{run.total('seconds/training'):,.1f}",
        "Trained episodes a second": f"{rate:.3f}",
        **({"Trained episodes a GPU-hour": f"{rate * 3600 / GPUS:,.0f}"} if GPUS else {}),
        "Prompt tokens served from the prefix cache": f"{run.cached_share:.1%}",
        "Tokens forwarded an episode": f"{run.share('forwarded_tokens', TRAINED):,.0f}",
        "  times fewer than with one row a turn": (
            f"{run.share('unpacked_tokens', 'forwarded_tokens'):.1f}"
        ),
        "Time spent loading adapters": f"{run.rate('seconds/paused'):.2%}",
        "Sampled tokens thrown away as stale": f"{run.share('stale_tokens', 'sampled_tokens'):.1%}",
        "Largest log-probability gap at step 1": f"{run.steps[0].get('logprob_gap_max', 0):.1e}",
    }


def gains(in_turns: TimedRun, overlapped: TimedRun) -> dict[str, str]:
    """The runs' weights drift apart, and so does their work. The second figure allows for that."""
    generating = in_turns.total("seconds/waiting")
    training = in_turns.total("seconds/step") - generating
    more_sampled, more_forwarded = (
        overlapped.total(key) / in_turns.total(key)
        for key in ("sampled_tokens", "forwarded_tokens")
    )
    generating, training = generating * more_sampled, training * more_forwarded
    # Nothing can overlap with the first step's generation, or with the last step's training.
    least = max(generating, training) + min(generating, training) / len(in_turns.steps)
    return {
        "Async over taking turns": f"{overlapped.rate(TRAINED) / in_turns.rate(TRAINED):.2f}",
        "  at the same tokens sampled and forwarded": (
            f"{(generating + training) / overlapped.total('seconds/step'):.2f}"
        ),
        "  if the two overlapped perfectly": f"{(generating + training) / least:.2f}",
    }


def memory(run: TimedRun, early: int) -> dict[str, list[str]]:
    return {
        f"MiB at most, {key[7:]}: by steps {early} and {len(run.steps)}": [
            f"{max(step[key] for step in steps):,.0f}" for steps in (run.steps[:early], run.steps)
        ]
        for key in run.steps[0]
        if key.startswith("memory/")
    }


def rollout_speeds(config: Config) -> dict[str, list[str]]:
    names = {None: "the oracle's episodes"} | {n: f"episodes of {n} turns" for n in EPISODE_LENGTHS}
    return {
        f"Rollout turns a second, {name}": [f"{turns_a_second(config, length):,.0f}"]
        for length, name in names.items()
    }


def main() -> None:
    parser = runs.parser_for(__doc__, steps=10)
    parser.add_argument(
        "--memory-steps", type=int, metavar="N", help="10 times --steps; 0 leaves that run out"
    )
    args = parser.parse_intermixed_args()
    long = 10 * args.steps if args.memory_steps is None else args.memory_steps
    with runs.prepared(args) as (settings, scratch):
        in_turns = runs.train(settings.plus("train.max_staleness=0"), scratch / "turns")
        overlapped = runs.train(settings, scratch / "async")
        runs.print_heading(args.stand_in, settings.config)
        runs.print_columns({"taking turns": column(in_turns), "async": column(overlapped)})
        runs.print_table({name: [gain] for name, gain in gains(in_turns, overlapped).items()})
        if long:
            long_run = runs.train(settings.plus(f"train.max_steps={long}"), scratch / "long")
            runs.print_table(memory(long_run, args.steps))
        runs.print_table(rollout_speeds(settings.config))


if __name__ == "__main__":
    main()
