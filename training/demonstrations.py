"""The oracle's episodes as lessons for the warm start, with confidences that are worth copying.

The oracle is always right and always says 1. Here each action's confidence is drawn first, and its
label is then right with just that probability. A wrong label is context only, never a target: the
model learns the true labels, and that a doubtful label goes with a lower confidence.
"""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix

from ..config import EpisodeSettings
from ..env.actions import action_text
from ..env.environment import Environment
from ..env.episode import Episode
from ..env.operations import Reversibility
from ..env.scenario import Scenario
from ..errors import InputError
from ..rollout import ChatFormat, Sampled, TokenStream
from ..scenarios.oracle import oracle

CONFIDENCES = (0.6, 0.7, 0.8, 0.9, 0.95)
WEIGHTS = (1, 2, 4, 8, 5)


@dataclass(frozen=True)
class Demonstration:
    episode: Episode
    ids: list[int]
    mask: list[int]  # 1 for each id to learn


def demonstrate(
    scenario: Scenario, chat: ChatFormat, limits: EpisodeSettings, rng: random.Random
) -> Demonstration:
    stream = TokenStream(Environment(scenario, limits), chat, limits)
    wrong_label_positions: list[int] = []
    for action in oracle(scenario):
        (confidence,) = rng.choices(CONFIDENCES, WEIGHTS)
        action = {**action, "confidence": confidence}
        ids = right_ids = chat.write(action_text(action))
        truth = action.get("predicted_reversibility")
        if truth and rng.random() >= confidence:
            label = rng.choice([label.value for label in Reversibility if label != truth])
            ids = chat.write(action_text(action | {"predicted_reversibility": label}))
            wrong_label_positions += (len(stream.ids) + i for i in _differing(ids, right_ids))
        if stream.done or len(ids) > stream.room:
            raise InputError(
                f"the solution to {scenario.id} does not fit: raise episode.max_turn_tokens, "
                "episode.max_total_tokens or episode.max_turns"
            )
        stream.add(Sampled(ids))
    mask = stream.mask()
    for position in wrong_label_positions:
        mask[position] = 0
    return Demonstration(stream.env.episode, stream.ids, mask)


def _differing(ids: Sequence[int], other: Sequence[int]) -> range:
    """Where `ids` departs from `other`: at least one position, even if it only leaves some out."""
    start = len(commonprefix([ids, other]))  # noqa: RUF071
    stop = len(ids) - len(commonprefix([ids[::-1], other[::-1]]))  # noqa: RUF071
    return range(start, max(stop, start + 1))
