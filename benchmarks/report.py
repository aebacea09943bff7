"""The report's cost with 10,000 episodes: python benchmarks/report.py (needs Chromium on PATH)."""

from __future__ import annotations

import runpy
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from viveka.evaluation.report import write_report

SCENARIOS = 1000
ROUNDS = 5

# Each resolves with the milliseconds that passed until a transcript had been painted.
PAINTED = """() => new Promise((done) => {
  const wait = () => document.querySelector(".transcript")
    ? requestAnimationFrame(() => setTimeout(() => done(performance.now())))
    : setTimeout(wait);
  wait();
})"""
CHANGED = """(action) => new Promise((done) => {
  const start = performance.now();
  new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
  }).observe(document.getElementById("reader"), { childList: true });
  const control = document.querySelector(action.selector);
  if (!action.value) return control.click();
  control.value = action.value;
  control.dispatchEvent(new Event("input", { bubbles: true }));
})"""
ACTIONS = {
    "open an episode and its twin": {"selector": "#episodes li:last-child button"},
    "search": {"selector": "[name=words]", "value": "a"},
    "filter by outcome": {"selector": "[name=outcome]", "value": "solved"},
    "turn the page": {"selector": "#next"},
}


def evaluate(folder: Path, repeats: int) -> None:
    flags = ["--policy", "coin", "--split", "sealed", "--limit", SCENARIOS, "--repeats", repeats]
    command = [sys.executable, "-m", "viveka", "eval", *flags, "--out", folder]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def measure_writing(folder: Path, page: Path) -> str:
    start = time.process_time()
    write_report([folder], page)
    seconds = time.process_time() - start
    tracemalloc.start()
    write_report([folder], page)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds:.1f} s of CPU, {peak / 1e6:.1f} MB allocated at the peak"


def measure_reading(path: Path) -> dict[str, list[float]]:
    launcher = runpy.run_path(str(Path(__file__).parents[1] / "tests/browser.py"))
    times: dict[str, list[float]] = {name: [] for name in ("load the page", *ACTIONS)}
    with launcher["browser_page"]() as page:
        for _ in range(ROUNDS):
            page.goto("about:blank")
            page.goto(path.as_uri(), wait_until="commit")
            times["load the page"].append(page.evaluate(PAINTED))
            for name, action in ACTIONS.items():
                times[name].append(page.evaluate(CHANGED, action))
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "page.html")
        for repeats in (1, 10):
            evaluate(folder := Path(scratch, str(repeats)), repeats)
            cost = measure_writing(folder, page)
            print(f"{SCENARIOS * repeats:,} episodes: {cost}, {page.stat().st_size / 1e6:.1f} MB")
        for name, times in measure_reading(page).items():
            print(f"{name}: {statistics.median(times):.0f} ms")


if __name__ == "__main__":
    main()
