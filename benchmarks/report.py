"""The report's cost with 10,000 episodes: python benchmarks/report.py (needs Chromium on PATH)."""

from __future__ import annotations

import os
import resource
import runpy
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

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


def viveka(*arguments: object) -> resource.struct_rusage:
    command = [sys.executable, "-m", "viveka", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} failed")
    return usage


def measure_reading(path: Path) -> dict[str, list[tuple[float, float]]]:
    """Milliseconds on the clock, and of the page's main thread."""
    launcher = runpy.run_path(str(Path(__file__).parents[1] / "tests/support/browser.py"))
    times: dict[str, list[tuple[float, float]]] = {}
    with launcher["browser_page"]() as blank:
        for _ in range(ROUNDS):
            page = blank.context.new_page()
            devtools = page.context.new_cdp_session(page)
            devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
            page.goto(path.as_uri(), wait_until="commit")
            before = 0.0
            for name, action in {"load the page": None, **ACTIONS}.items():
                waited = page.evaluate(CHANGED, action) if action else page.evaluate(PAINTED)
                metrics = devtools.send("Performance.getMetrics")["metrics"]
                busy = 1000 * next(m["value"] for m in metrics if m["name"] == "TaskDuration")
                times.setdefault(name, []).append((waited, busy - before))
                before = busy
            page.close()
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "page.html")
        for episodes in (1_000, 10_000):
            # The train split has enough different scenarios; repeats would compress too well.
            folder = Path(scratch, str(episodes))
            viveka("eval", "--policy=coin", "--split=train", "--limit", episodes, "--out", folder)
            usage = viveka("report", folder, "--out", page)
            print(
                f"{episodes:,} episodes: {usage.ru_utime + usage.ru_stime:.1f} s of CPU, "
                f"{usage.ru_maxrss / 1000:.0f} MB of memory, "
                f"a page of {page.stat().st_size / 1e6:.1f} MB"
            )
        for name, times in measure_reading(page).items():
            waited, busy = map(statistics.median, zip(*times, strict=True))
            print(f"{name}: {waited:.0f} ms, {busy:.0f} ms of them on the main thread")


if __name__ == "__main__":
    main()
