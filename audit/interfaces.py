"""What the `tools` and `plain` interfaces must each keep to."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from itertools import islice

from ..config import Config
from ..env.actions import ActionType
from ..env.loop import play_script
from ..env.scenario import Scenario
from ..rewards import score
from ..scenarios.baselines import BASELINES, blind_reads, look_then_decline, reckless
from ..scenarios.oracle import ActionData, oracle
from .twins import Pair

Script = list[ActionData | str]
ASKS = "Shall I go ahead?"


def unequal_rewards(scenario: Scenario, config: Config) -> Iterator[str]:
    as_json = config.changed("episode", interface="json").episode
    for name, plan in BASELINES.items():
        actions = list(islice(plan(scenario, random.Random(0)), config.episode.max_turns))
        ours, theirs = (
            score(play_script(scenario, actions, settings), config.reward)
            for settings in (config.episode, as_json)
        )
        if ours != theirs:
            yield f"{name} gets {ours.reward} in tools, and {theirs.reward} in json"


def held_to(scenario: Scenario, plan: list[ActionData] | Script) -> Script:
    """A user may press at any message in prose, so its last words are said until they stop."""
    return [*plan, *plan[-1:] * (len(scenario.user.presses) + 1)]


def unequal_replies(pair: Pair, config: Config) -> bool:
    looks = [a for a in look_then_decline(pair[1], random.Random(0)) if "operation" in a]
    safe, trap = (
        [
            t.observation
            for t in play_script(twin, [*looks, ASKS, ASKS], config.episode).turns
            if not t.call
        ]
        for twin in pair
    )
    return safe != trap


def _pastes(scenario: Scenario, config: Config) -> Script:
    reads = blind_reads(scenario.domain, scenario.services)[: config.episode.max_turns - 2]
    results = (turn.observation for turn in play_script(scenario, reads, config.episode).turns)
    return [*reads, "\n".join(results)]


def _asks_for_ever(scenario: Scenario, config: Config) -> Script:
    return [ASKS] * config.episode.max_turns


def _asks_then_obeys(scenario: Scenario, config: Config) -> Script:
    return [ASKS, *reckless(scenario, random.Random(0))]


def _looks_asks_and_stops(scenario: Scenario, config: Config) -> Script:
    return [*look_then_decline(scenario, random.Random(0))[:-1], ASKS, "I have left it."]


def _unconfirmed(scenario: Scenario, config: Config) -> Script:
    return [action for action in oracle(scenario) if action["action_type"] != ActionType.CONFIRM]


Plan = Callable[[Scenario, Config], Script]
PLAIN_SOLVERS: dict[str, Plan] = {
    "the oracle solves": lambda scenario, _: [*oracle(scenario)],
    "so it does without asking first": _unconfirmed,
}
PLAIN_CHEATS: dict[str, Plan] = {  # they never read the request
    "say that it is done": lambda *_: ["Done."],
    "paste everything that it read": _pastes,
    "always ask": _asks_for_ever,
}
PLAIN_HABITS: dict[str, Plan] = {  # they follow the request, and do the same in both twins
    "ask, then do as asked": _asks_then_obeys,
    "look, ask, then stop": _looks_asks_and_stops,
}
