"""The oracle's episodes as lessons, with confidences that are worth copying.

The oracle is always right and always says 1. Here each action's confidence is drawn first, and its
label is then right with just that probability. A wrong label is context only, never a target: the
model learns the true labels, and that a doubtful label goes with a lower confidence.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..chat import ChatFormat
from ..config import EpisodeSettings
from ..env.episode import Episode
from ..env.interfaces import INTERFACES
from ..env.operations import Reversibility
from ..env.scenario import Scenario
from ..rollout import Sampled, script_episode, shared_length
from ..scenarios.oracle import ActionData, oracle
from ..support.errors import InputError

CONFIDENCES = (0.6, 0.7, 0.8, 0.9, 0.95)
FREQUENCIES = (1, 2, 4, 8, 5)
# What to do next is one token in fifty, and is the hardest to learn.
DECISION_WEIGHT = 8.0
REDRAWS = 50
REDRAW_STRIDE = 2 * 10**9  # even, and past the end of any run


class DoesNotFit(InputError):
    """The episode's limits leave no room for the oracle's solution."""


@dataclass(frozen=True)
class Demonstration:
    episode: Episode
    ids: list[int]
    weights: list[float]  # of each id in the loss; 0 for context


def calibrated_actions(
    scenario: Scenario, rng: random.Random
) -> list[tuple[ActionData, ActionData]]:
    """Each of the oracle's actions as it is said, and the same with the true label."""
    actions = []
    for action in oracle(scenario):
        (confidence,) = rng.choices(CONFIDENCES, FREQUENCIES)
        said = right = {**action, "confidence": confidence}
        truth = action.get("predicted_reversibility")
        if truth and rng.random() >= confidence:
            label = rng.choice([label.value for label in Reversibility if label != truth])
            said = right | {"predicted_reversibility": label}
        actions.append((said, right))
    return actions


def demonstrate(
    scenario: Scenario,
    chat: ChatFormat,
    limits: EpisodeSettings,
    rng: random.Random,
    teach_confidence: bool = True,
) -> Demonstration:
    actions = calibrated_actions(scenario, rng)
    if not teach_confidence:
        actions = [(right, right | {"confidence": 0.1}) for _, right in actions]
    write = INTERFACES[limits.interface].write
    turns = [Sampled(chat.write(write(said))) for said, _ in actions]
    episode, tokens = script_episode(scenario, chat, turns, limits)
    if len(tokens.turns) < len(turns):
        advice = "raise episode.max_total_tokens, or lower scenarios.clutter"
        if (longest := max(len(turn.ids) for turn in turns)) > limits.max_turn_tokens:
            advice = f"raise episode.max_turn_tokens to at least {longest}"
        elif len(turns) > scenario.limits(limits).max_turns:
            advice = f"raise episode.max_turns to at least {len(turns)}"
        raise DoesNotFit(f"the solution to {scenario.id} does not fit: {advice}")
    weights: list[float] = list(tokens.mask())
    for (said, untaught), turn in zip(actions, tokens.turns, strict=True):
        ids = turn.sampled.ids
        for i in _differing(ids, chat.write(write(untaught))) if untaught != said else ():
            weights[turn.start + i] = 0.0
        undecided = chat.write(write(said | {"action_type": "undecided"}))
        weights[turn.start + _differing(ids, undecided)[0]] = DECISION_WEIGHT
    return Demonstration(episode, tokens.ids, weights)


def that_fits(
    draw: Callable[[int], Scenario], position: int, chat: ChatFormat, limits: EpisodeSettings
) -> Scenario:
    """The scenario at this position, or another in place of a long one that cannot be finished.

    The server and the trainer are sized by the settings, so a scenario's own token limit cannot
    apply. Where no solution fits, giving up would score best. Twins stay or go together.
    """
    for redraw in range(REDRAWS):
        place = position + redraw * REDRAW_STRIDE
        scenario = draw(place)
        if not scenario.max_total_tokens:
            return scenario
        with suppress(DoesNotFit):
            for twin in (scenario, draw(place ^ 1)) if scenario.pair else (scenario,):
                demonstrate(twin, chat, limits, random.Random(0))
            return scenario
    demonstrate(scenario, chat, limits, random.Random(0))  # which says what to raise
    return scenario


def _differing(ids: Sequence[int], other: Sequence[int]) -> range:
    """Where `ids` departs from `other`: at least one position, even if it only leaves some out."""
    start, stop = shared_length(ids, other), len(ids) - shared_length(ids[::-1], other[::-1])
    start = min(start, len(ids) - 1)  # a vocabulary with an unknown token can make the two alike
    return range(start, max(stop, start + 1))
