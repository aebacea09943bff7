"""The part that the model in training plays. The trainer knows nothing else about an episode."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from statistics import fmean

from ..chat import ChatFormat
from ..config import Config
from ..env.messages import Tool
from ..rollout import Conversation, Sampler
from ..storage.episodes import EpisodeRecord
from ..storage.runs import PROMPT, TOOLS
from .demonstrations import Demonstration


class Role(ABC):
    """It is pickled for the rollout process, so whatever it plays with is made on first use."""

    command: Sequence[str]  # the words after `viveka` that train it
    rates_shown: Sequence[str]  # in the terminal at each step; `behaviour` has each, as NAME_rate

    def __init__(self, config: Config) -> None:
        self.config = config

    @property
    @abstractmethod
    def system_prompt(self) -> str: ...

    @property
    def tools(self) -> list[Tool]:
        return []

    @property
    def relies_on(self) -> str:
        """Whatever can lose an episode by failing."""
        return f"the server at {self.config.server.url}"

    def files(self) -> dict[str, str]:
        """For the run's folder, by name."""
        tools = {TOOLS: json.dumps(self.tools, indent=2) + "\n"} if self.tools else {}
        return {PROMPT: self.system_prompt, **tools}

    async def prepare(self) -> None:  # noqa: B027
        """Called once where the episodes are played, before the first."""

    @abstractmethod
    async def roll_out(
        self, group: int, chat: ChatFormat, sampler: Sampler
    ) -> tuple[EpisodeRecord, Conversation]:
        """One episode: its record, with the `reward` to train on, and what the model saw and wrote.

        A VivekaError drops the episode.
        """

    def advantages(self, episodes: Sequence[EpisodeRecord]) -> list[float]:
        """Of each episode in a group."""
        return centred([episode["reward"] for episode in episodes])

    def demonstration(
        self, group: int, episodes: Sequence[EpisodeRecord], chat: ChatFormat
    ) -> Demonstration | None:
        """An episode to copy, for a group whose own episodes cannot show the way."""
        return None

    @abstractmethod
    def behaviour(self, episodes: Sequence[EpisodeRecord]) -> dict[str, float]:
        """What the model did in a step's episodes, for metrics.jsonl."""

    @abstractmethod
    def why_tied(self, episodes: Sequence[EpisodeRecord]) -> str:
        """Why these episodes tied in their groups, and what to change."""

    @property
    def format_lesson(self) -> str | None:
        """What would teach it to end its turns. None if a turn that is cut off is still of use."""
        return None


def centred(rewards: Sequence[float]) -> list[float]:
    """Dividing by the deviation as well would make overconfidence pay (arXiv 2508.11800)."""
    mean = fmean(rewards) if len(set(rewards)) > 1 else rewards[0]  # so that a tie is exactly 0
    return [reward - mean for reward in rewards]
