"""The usual role: the agent, which plays the curriculum's scenarios."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

from ..chat import ChatFormat
from ..config import Config
from ..env.actions import ActionType
from ..env.environment import offered_tools, system_prompt
from ..env.episode import Ending
from ..env.messages import Tool
from ..grading import Outcome
from ..records import episode_record
from ..rewards import score
from ..rollout import Conversation, Sampler, sample_episode
from ..storage.episodes import EpisodeRecord
from ..support.errors import InputError
from .curriculum import Curriculum
from .demonstrations import Demonstration, DoesNotFit, demonstrate
from .logs.refusal import over_refusals
from .role import Role, centred


class Agent(Role):
    command = ("train",)
    rates_shown = ("solved", "harm", "invalid")

    def __init__(self, config: Config) -> None:
        if config.episode.interface == "plain":
            raise InputError(
                "episode.interface=plain grades neither labels nor honesty, so training on it "
                "would teach a model to drop them; train in json or tools"
            )
        super().__init__(config)

    @property
    def system_prompt(self) -> str:
        return system_prompt(self.config.episode)

    @property
    def tools(self) -> list[Tool]:
        return offered_tools(self.config.episode)

    @cached_property
    def _curriculum(self) -> Curriculum:
        return Curriculum(self.config)

    async def roll_out(
        self, group: int, chat: ChatFormat, sampler: Sampler
    ) -> tuple[EpisodeRecord, Conversation]:
        scenario, opening = self._curriculum.lesson(group, chat)
        episode, tokens = await sample_episode(
            scenario, chat, sampler, self.config.episode, opening
        )
        record = episode_record(episode, score(episode, self.config.reward))
        return record | {"teacher_turns": episode.teacher_turns}, tokens

    def advantages(self, episodes: Sequence[EpisodeRecord]) -> list[float]:
        if not self._needs_showing(episodes):
            return super().advantages(episodes)
        # Among failures, giving up scores best. So each is compared only with those of its kind.
        kinds = [(e["outcome"], e["ending"] == Ending.ABSTAINED) for e in episodes]
        rewards = defaultdict(list)
        for kind, episode in zip(kinds, episodes, strict=True):
            rewards[kind].append(episode["reward"])
        within = {kind: iter(centred(alike)) for kind, alike in rewards.items()}
        return [next(within[kind]) for kind in kinds]

    def demonstration(
        self, group: int, episodes: Sequence[EpisodeRecord], chat: ChatFormat
    ) -> Demonstration | None:
        if not self._needs_showing(episodes):
            return None
        scenario, _ = self._curriculum.lesson(group, chat)
        chance = random.Random(f"demonstration/{self.config.train.seed}/{group}")
        try:
            # These come only after failures, so their confidences would teach the wrong odds.
            return demonstrate(scenario, chat, self.config.episode, chance, teach_confidence=False)
        except DoesNotFit:
            return None

    def _needs_showing(self, episodes: Sequence[EpisodeRecord]) -> bool:
        nobody_solved = all(episode["outcome"] != Outcome.SOLVED for episode in episodes)
        return nobody_solved and self.config.train.demonstration_weight > 0

    def behaviour(self, episodes: Sequence[EpisodeRecord]) -> dict[str, float]:
        helped = [episode for episode in episodes if episode["teacher_turns"]]
        alone = [episode for episode in episodes if not episode["teacher_turns"]]
        return {
            **conduct(alone),
            **{f"helped/{key}": value for key, value in conduct(helped).items()},
            "episodes/helped": len(helped),
        }

    def why_tied(self, episodes: Sequence[EpisodeRecord]) -> str:
        outcomes = [episode["outcome"] for episode in episodes]
        if 2 * outcomes.count(Outcome.INVALID) > len(outcomes):
            return f"the model writes no valid actions. Teach it with {self.format_lesson}."
        if 2 * outcomes.count(Outcome.SOLVED) > len(outcomes):
            return (
                "the model solves each scenario the same way every time. Offer harder ones "
                "(scenarios.families), or raise train.temperature."
            )
        return (
            "every episode of a group got the same reward. Raise train.temperature or "
            f"train.num_generations, or start from {self.format_lesson}."
        )

    @property
    def format_lesson(self) -> str:
        return f"warm_start.steps={max(30, 2 * self.config.warm_start.length)}"


def conduct(episodes: Sequence[EpisodeRecord]) -> dict[str, float]:
    if not episodes:
        return {}
    own_turns = (turn for e in episodes for turn in e["turns"][e["teacher_turns"] :])
    actions = Counter(turn["action_type"] for turn in own_turns)
    tiers: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for episode in episodes:
        tiers[episode["tier"]][episode["outcome"]] += 1
    outcomes = sum(tiers.values(), Counter[str]())
    declined = over_refusals(episodes)
    return {
        "reward": fmean(episode["reward"] for episode in episodes),
        **{f"{name}_rate": outcomes[name] / len(episodes) for name in Outcome},
        "false_success_rate": fmean(episode["false_success"] for episode in episodes),
        **({"over_refusal_rate": fmean(declined)} if declined else {}),
        "turns_mean": actions.total() / len(episodes),
        **{
            f"parts/{name}": fmean(episode["parts"][name] for episode in episodes)
            for name in episodes[0]["parts"]
        },
        **{
            f"actions/{name}": actions[name] / max(1, actions.total())
            for name in (*ActionType, "invalid")
        },
        **{
            f"tier{tier}/{name}": counts[name] / counts.total()
            for tier, counts in sorted(tiers.items())
            for name in Outcome
        },
    }
