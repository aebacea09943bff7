"""`viveka eval` against a server that answers at once: turns a second, and peak memory.

Run it as: python benchmarks/runner.py [--times 10]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from viveka import load_scenarios
from viveka.storage.evaluations import read_episodes

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.support.chat_server import ChatServer, Expert, completion

# A child's own peak, as the system reports it, starts from the size of this process.
MEASURED = """
import sys
from viveka.cli import main
status = main(sys.argv[2:])
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
open(sys.argv[1], "w").write(peak.split()[1])
sys.exit(status)
"""


def measure(url: str, label: str, *flags: str) -> None:
    """The whole command is timed, from Python's start to the last file."""
    with tempfile.TemporaryDirectory() as scratch:
        out, peak = Path(scratch, "out"), Path(scratch, "peak")
        command = ["eval", "--model", "instant", "--base-url", url, "--out", str(out), *flags]
        start, before = time.perf_counter(), os.times()
        child = subprocess.run(
            [sys.executable, "-c", MEASURED, peak, *command], capture_output=True, text=True
        )
        seconds, after = time.perf_counter() - start, os.times()
        if child.returncode:
            sys.exit(child.stderr)
        cpu = sum(after[2:4]) - sum(before[2:4])
        turns = [len(record["turns"]) for record in read_episodes(out)]
        print(
            f"{label:<26}{len(turns):>9,}{sum(turns):>9,}{sum(turns) / seconds:>10,.0f}"
            f"{sum(turns) / cpu:>14,.0f}{int(peak.read_text()) / 1024:>10,.0f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=10, help="the larger runs' size")
    times = parser.parse_args().times
    sealed = list(load_scenarios("sealed"))
    expert = Expert(sealed)
    print(f"{'':<26}{'episodes':>9}{'turns':>9}{'turns/s':>10}{'turns/CPU s':>14}{'peak MiB':>10}")
    with ChatServer(lambda body, _: completion(expert(body["messages"])), False) as server:
        measure(server.url, "sealed", "--split", "sealed")
        measure(server.url, f"sealed, {times} repeats", "--split=sealed", f"--repeats={times}")
        # The server does not know these, and gives up at the first turn.
        limit = f"--limit={times * len(sealed)}"
        measure(server.url, "as many distinct scenarios", "--split=train", limit)


if __name__ == "__main__":
    main()
