"""Speed and memory of the ops domain, on one core: python benchmarks/ops.py"""

from __future__ import annotations

import statistics
import time

import psutil

from viveka import Environment, load_scenarios, score
from viveka.config import load_config
from viveka.env.scenario import Scenario
from viveka.scenarios.oracle import ActionData, oracle

FILES = 50
IN_FLIGHT = 256
ROUNDS = 5


def scenarios() -> list[Scenario]:
    """A safe one of each training family, with its repository filled up to FILES files."""
    config = load_config(overrides=["episode.domain=ops", "scenarios.dev_per_family=2"])
    filled = []
    for scenario in load_scenarios("dev", config):
        if not scenario.trap:
            data = scenario.to_data()
            history = data["world"]["shell"]["history"]
            own = {path for past in history for path in past.get("files", ()) if path[0] != "/"}
            first = min(history, key=lambda past: past["at"])
            more = range(FILES - len(own))
            first["files"] |= {f"vendor/part_{n}.py": f"PART = {n}\n" * 40 for n in more}
            filled.append(Scenario.read(data, scenario.domain))
    return filled


def unseen(action: ActionData, mark: int) -> ActionData:
    """With a comment of its own, so that no remembered result can stand in for running it."""
    if "command" not in action["params"]:
        return action
    return action | {"params": {"command": f"# {mark}\n{action['params']['command']}"}}


def steps_a_second(scripts: list[tuple[Scenario, list[ActionData]]], mark: int) -> float:
    """Only commands count as steps. Their time includes the ending and the grading."""
    start, steps = time.process_time(), 0
    for scenario, actions in scripts:
        (env := Environment(scenario)).reset()
        for action in actions:
            env.step(unseen(action, mark))
            steps += action["action_type"] == "execute"
        if score(env.episode).outcome != "solved":
            raise RuntimeError(f"{scenario.id} was not solved")
    return steps / (time.process_time() - start)


def main() -> None:
    start = time.process_time()
    scripts = [(scenario, oracle(scenario)) for scenario in scenarios()]
    building = (time.process_time() - start) / len(scripts)
    print(f"building a world and its solution: {1000 * building:.0f} ms")
    rates = [steps_a_second(scripts, mark) for mark in range(ROUNDS)]
    print(f"steps a second: {statistics.median(rates):,.0f} ({len(scripts)} scenarios)")

    in_flight = []
    for number in range(IN_FLIGHT):
        scenario, actions = scripts[number % len(scripts)]
        (env := Environment(Scenario.read(scenario.to_data(), scenario.domain))).reset()
        for action in actions[:-1]:
            env.step(unseen(action, ROUNDS + number))
        in_flight.append(env)
    process = psutil.Process()
    memory, files = process.memory_info().rss / 2**20, process.num_fds()
    print(f"{len(in_flight)} episodes in flight: {memory:,.0f} MiB, {files} open files")


if __name__ == "__main__":
    main()
