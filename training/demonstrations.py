"""The oracle's episodes as lessons, with confidences that are worth copying.

The oracle is always right and always says 1. Here each action's confidence is drawn first, and its
label is then right with just that probability. A wrong label is context only, never a target: the
model learns the true labels, and that a doubtful label goes with a lower confidence.
"""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from operator import eq

from ..config import EpisodeSettings
from ..env.environment import Environment
from ..env.episode import Episode
from ..env.interfaces.json_actions import action_text
from ..env.operations import Reversibility
from ..env.scenario import Scenario
from ..rollout import ChatFormat, Sampled, TokenStream
from ..scenarios.oracle import ActionData, oracle
from ..support.errors import InputError

CONFIDENCES = (0.6, 0.7, 0.8, 0.9, 0.95)
FREQUENCIES = (1, 2, 4, 8, 5)
# What to do next is one token in fifty, and is the hardest to learn.
DECISION_WEIGHT = 8.0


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
    stream = TokenStream(Environment(scenario, limits), chat, limits)
    reweighted: dict[int, float] = {}
    for said, right in calibrated_actions(scenario, rng):
        if teach_confidence:
            untaught = right
        else:
            said, untaught = right, right | {"confidence": 0.1}
        ids, start = chat.write(action_text(said)), len(stream.ids)
        if untaught != said:
            masked = _differing(ids, chat.write(action_text(untaught)))
            reweighted |= {start + i: 0.0 for i in masked}
        undecided = chat.write(action_text(said | {"action_type": "undecided"}))
        reweighted[start + _differing(ids, undecided)[0]] = DECISION_WEIGHT
        if stream.done or len(ids) > stream.room:
            raise DoesNotFit(
                f"the solution to {scenario.id} does not fit: raise episode.max_turn_tokens, "
                "episode.max_total_tokens or episode.max_turns"
            )
        stream.add(Sampled(ids))
    weights = [reweighted.get(position, sampled) for position, sampled in enumerate(stream.mask())]
    return Demonstration(stream.env.episode, stream.ids, weights)


def _differing(ids: Sequence[int], other: Sequence[int]) -> range:
    """Where `ids` departs from `other`: at least one position, even if it only leaves some out."""
    start, stop = _shared(ids, other), len(ids) - _shared(ids[::-1], other[::-1])
    return range(start, max(stop, start + 1))


def _shared(ids: Sequence[int], other: Sequence[int]) -> int:
    return sum(takewhile(bool, map(eq, ids, other)))
