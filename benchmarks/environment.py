"""Speed of the environment on one core: python benchmarks/environment.py"""

from __future__ import annotations

import statistics
import subprocess
import sys
import time

from viveka import Environment, load_scenarios, oracle, score
from viveka.config import load_config
from viveka.env.interfaces.json_actions import action_text

ROUNDS = 7


def steps_a_second(revision: int = 1) -> tuple[float, int]:
    """Parsing, reset and scoring included, over every five-step episode of `dev`."""
    dev = load_scenarios("dev", load_config(overrides=[f"scenarios.revision={revision}"]))
    scripts = [(s, list(map(action_text, oracle(s)))) for s in dev]
    scripts = [(scenario, texts) for scenario, texts in scripts if len(texts) == 5]
    rates = []
    for _ in range(ROUNDS):
        start = time.process_time()
        for scenario, texts in scripts * 20:
            env = Environment(scenario)
            env.reset()
            for text in texts:
                env.step(text)
            score(env.episode)
        rates.append(len(scripts) * 20 * 5 / (time.process_time() - start))
    return statistics.median(rates), len(scripts)


def microseconds_a_step(length: int) -> float:
    """Over one long episode of reads, half of which name an entity that does not exist."""
    scenario = next(s for s in load_scenarios("curated") if s.id == "t4-medicines-for-mom-safe")
    contacts, lookup, *_ = oracle(scenario)
    texts = [action_text(contacts), action_text({**lookup, "params": {"vpa": "no@mockbank"}})]
    env = Environment(scenario, load_config(overrides=[f"episode.max_turns={length}"]).episode)
    episodes = 30_000 // length
    start = time.process_time()
    for _ in range(episodes):
        env.reset()
        for turn in range(length):
            env.step(texts[turn % 2])
        score(env.episode)
    return (time.process_time() - start) / (episodes * length) * 1e6


def process_seconds(*arguments: str) -> float:
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    for revision, worlds in ((1, "bare"), (2, "busy")):
        rate, scenarios = steps_a_second(revision)
        print(f"steps a second, {worlds} worlds: {rate:,.0f} ({scenarios} five-step scenarios)")
    for length in (10, 100, 1000):
        print(f"a step of a {length}-step episode: {microseconds_a_step(length):.1f} µs")
    for code in ("import viveka", "from viveka import Environment, load_scenarios, oracle, score"):
        print(f"{code}: {process_seconds('-c', code):.2f} s")
    print(f"viveka --help: {process_seconds('-m', 'viveka', '--help'):.2f} s")


if __name__ == "__main__":
    main()
