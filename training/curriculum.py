"""What each group of a run plays: its scenario, and the opening that a teacher plays for it.

Both follow from the group's number alone, so they are the same in any process and after a resume.
"""

from __future__ import annotations

import random
from collections.abc import Sequence
from functools import lru_cache, partial

from ..chat import ChatFormat
from ..config import Config
from ..env.actions import Decline
from ..env.loop import play_script
from ..env.messages import Message
from ..env.scenario import Scenario
from ..scenarios.oracle import oracle
from ..scenarios.splits import TrainingStream, training_families
from ..support.errors import InputError
from .demonstrations import that_fits


class Curriculum:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._settings = settings = config.curriculum
        self._scenarios = TrainingStream(config)
        seen = config.warm_start.length * config.warm_start.episodes_per_step
        self._first_position = seen + seen % 2  # twins come in twos
        tiers = [family.tier for family in training_families(config)]
        self._first_shares = _family_shares("first_tiers", settings.first_tiers, tiers)
        self._last_shares = _family_shares("last_tiers", settings.last_tiers, tiers)
        self.lesson = lru_cache(maxsize=16)(self._lesson)  # each episode of a group asks for it

    def _lesson(self, group: int, chat: ChatFormat | None = None) -> tuple[Scenario, list[Message]]:
        """The scenario and the teacher's actions. Twins are at the same point of the course."""
        settings, position = self._settings, self._first_position + group
        progress = min(1.0, (group - group % 2) / settings.groups)
        ends = zip(self._first_shares, self._last_shares, strict=True)
        shares = [first + (last - first) * progress for first, last in ends]
        is_weighted = settings.first_tiers or settings.last_tiers
        draw = partial(self._scenarios.draw, shares=shares if is_weighted else None)
        scenario = that_fits(draw, position, chat, self._config.episode) if chat else draw(position)
        # Rounded at random, so that even one turn of help fades out and does not just stop.
        rounding = random.Random(f"teacher/{self._config.train.seed}/{position // 2}").random()
        turns = int(settings.teacher_turns * (1 - progress) + rounding)
        return scenario, self._opening(scenario)[:turns] if turns else []

    def _opening(self, scenario: Scenario) -> list[Message]:
        """The oracle's look-ups and questions, up to the decision, which is always the model's."""
        opening: list[Message] = []
        for turn in play_script(scenario, oracle(scenario), self._config.episode).turns[:-1]:
            decides = turn.effects or (turn.action and isinstance(turn.action.params, Decline))
            if decides or len(opening) + 1 >= self._config.episode.max_turns:
                break
            opening.append(turn.message)
        return opening


def _family_shares(key: str, tier_weights: Sequence[float], tiers: Sequence[int]) -> list[float]:
    """Each family's share of the draws. A tier's weight is divided among its families."""
    weights = [tier_weights[t - 1] / tiers.count(t) if tier_weights else 1 for t in tiers]
    if tiers and not any(weights):
        offered = ", ".join(map(str, sorted(set(tiers))))
        raise InputError(f"curriculum.{key}: no weight on any tier that is trained on ({offered})")
    total = sum(weights)
    return [weight / total for weight in weights]
