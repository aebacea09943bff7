"""An earlier commit against this checkout, by turns: the environment, rollouts and the runner.

Run it as: python benchmarks/before_and_after.py [COMMIT] [--rounds 3]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))
from tests.support.chat_server import GIVE_UP, ChatServer, completion  # noqa: E402

EPISODES = 17_600
# Each tree runs its own copy of these.
PROGRAMS = {
    "environment, steps a second": (
        "from viveka.benchmarks.environment import steps_a_second; print(steps_a_second()[0])"
    ),
    "rollout loop, turns a second": (
        "from viveka.benchmarks.training_speed.rollout_loop import turns_a_second\n"
        "from viveka.config import load_config\n"
        "own = ['model.name=HuggingFaceTB/SmolLM2-135M-Instruct', 'warm_start.steps=0']\n"
        "print(turns_a_second(load_config(None, [*own, 'train.max_inflight_episodes=160']), None))"
    ),
}


def python(tree: Path, *arguments: str) -> str:
    """`tree` holds the package as its folder `viveka`."""
    environment = os.environ | {"PYTHONPATH": str(tree)}
    return subprocess.check_output(
        [sys.executable, *arguments],
        cwd=tree,
        env=environment,
        text=True,
        stderr=subprocess.DEVNULL,
    )


def one_turn_episodes_a_second(tree: Path, url: str) -> float:
    """The whole command is timed, from Python's start to the last file."""
    with tempfile.TemporaryDirectory() as out:
        flags = ["--model=instant", f"--base-url={url}", "--split=train", f"--limit={EPISODES}"]
        started = time.perf_counter()
        python(tree, "-m", "viveka", "eval", *flags, f"--out={out}")
        return EPISODES / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default="339689d", help="default: the first release")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        ChatServer(lambda *_: completion(GIVE_UP), False) as server,
    ):
        before, after = trees = Path(scratch, "before"), Path(scratch, "after")
        before.mkdir()
        after.mkdir()
        (after / "viveka").symlink_to(ROOT)
        archive = ["git", "-C", str(ROOT), "archive", "--prefix=viveka/", args.commit]
        subprocess.run(
            ["tar", "-x"], input=subprocess.check_output(archive), cwd=before, check=True
        )

        def measure(name: str, tree: Path) -> float:
            if name in PROGRAMS:
                return float(python(tree, "-c", PROGRAMS[name]).split()[-1])
            return one_turn_episodes_a_second(tree, server.url)

        print(f"{'':<32}{'before':>9}{'after':>9}{'ratio':>7}")
        for name in (*PROGRAMS, "runner, turns a second"):
            is_quick = name.startswith("environment")  # and so the most exposed to noise
            rounds = [
                [measure(name, tree) for tree in trees]
                for _ in range(args.rounds * (1 + 3 * is_quick))
            ]
            old, new = map(median, zip(*rounds, strict=True))
            print(f"{name:<32}{old:>9,.0f}{new:>9,.0f}{new / old:>7.2f}", flush=True)


if __name__ == "__main__":
    main()
