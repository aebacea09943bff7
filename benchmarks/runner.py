"""`viveka eval` against a server that answers at once: turns a second, and peak memory.

The last rows are agents that call their tools through MCP, where a turn is a tool call.

Run it as: python benchmarks/runner.py [--times 10] [--only json|tools|plain|mcp]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from viveka import load_scenarios
from viveka.env.interfaces import INTERFACES
from viveka.storage.evaluations import read_episodes

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.support.chat_server import ChatServer, Expert

# A child's own peak, as the system reports it, starts from the size of this process.
MEASURED = """
import sys
from viveka.cli import main
status = main(sys.argv[2:])
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
open(sys.argv[1], "w").write(peak.split()[1])
sys.exit(status)
"""


def measure(label: str, *flags: str) -> None:
    """The whole command is timed, from Python's start to the last file."""
    with tempfile.TemporaryDirectory() as scratch:
        out, peak = Path(scratch, "out"), Path(scratch, "peak")
        command = ["eval", "--out", str(out), *flags]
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
    parser.add_argument("--only", choices=[*INTERFACES, "mcp"], help="measure just these rows")
    args = parser.parse_args()
    sealed = list(load_scenarios("sealed"))
    print(f"{'':<26}{'episodes':>9}{'turns':>9}{'turns/s':>10}{'turns/CPU s':>14}{'peak MiB':>10}")
    for interface in INTERFACES:
        if args.only not in (None, interface):
            continue
        with ChatServer(Expert(sealed, interface).answer, False) as server:
            flags = [
                "--model=instant",
                f"--base-url={server.url}",
                f"episode.interface={interface}",
            ]
            measure(f"sealed, {interface}", *flags, "--split=sealed")
            if args.times > 1:
                repeats = f"--repeats={args.times}"
                measure(f"  {args.times} repeats", *flags, "--split=sealed", repeats)
            if args.times > 1 and interface == "json":
                # The server does not know these, and gives up at the first turn.
                limit = f"--limit={args.times * len(sealed)}"
                measure("  as many distinct ones", *flags, "--split=train", limit)
    if args.only in (None, "mcp"):
        flags = ["--split=sealed", "--limit=256", "eval.concurrency=64"]
        for label, name in (("MCP, plain HTTP", "by_http"), ("MCP, the SDK's client", "by_sdk")):
            measure(label, f"--agent={Path(__file__).with_name('mcp_agents.py')}:{name}", *flags)


if __name__ == "__main__":
    main()
