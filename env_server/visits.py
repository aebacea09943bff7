"""The page's stories, and each visitor's own episode."""

from __future__ import annotations

import secrets
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ..config import Config
from ..env.environment import Environment
from ..env.scenario import Scenario
from ..scenarios.splits import load_scenarios, showcase
from ..support.errors import VivekaError

YOU = "You"
Story = list[Scenario]  # one scenario, or twins


def load_stories(config: Config) -> list[Story]:
    """Twins share one entry, and the order says nothing of the tier."""
    stories: dict[object, Story] = defaultdict(list)
    sources: list[str | Path] = [showcase(config), *config.scenarios.files]
    for source in sources:
        for scenario in load_scenarios(source, config):
            stories[source, scenario.pair or scenario.id].append(scenario)

    def place(story: Story) -> tuple[bool, str, str]:
        opens = any(scenario.id == scenario.domain.first_scenario for scenario in story)
        return not opens, main_service(story), story[0].request

    return sorted(stories.values(), key=place)


def main_service(story: Story) -> str:
    return next(iter(story[0].services), "")


@dataclass(eq=False)
class Visit:
    story: Story
    env: Environment
    player: str
    last_seen: float = field(default_factory=time.monotonic)

    @property
    def scenario(self) -> Scenario:
        return self.env.episode.scenario

    @property
    def twin(self) -> Scenario | None:
        return next((other for other in self.story if other is not self.scenario), None)

    @property
    def is_over(self) -> bool:
        return self.env.episode.ending is not None


class Visits:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._visits: dict[str | None, Visit] = {}

    def begin(
        self, visitor: str | None, story: Story, scenario: Scenario | None, player: str
    ) -> Visit:
        """With no scenario, one of the story's twins is drawn in secret."""
        settings = self._config.env_server
        if visitor not in self._visits and len(self._visits) >= settings.max_sessions:
            oldest = time.monotonic() - settings.idle_seconds
            self._visits = {k: v for k, v in self._visits.items() if v.last_seen > oldest}
            if len(self._visits) >= settings.max_sessions:
                raise VivekaError("The page has all the visitors that it can hold. Try again soon.")
        env = Environment(scenario or secrets.choice(story), self._config.episode)
        env.reset()
        visit = self._visits[visitor] = Visit(story, env, player)
        return visit

    def find(self, visitor: str | None) -> Visit | None:
        visit = self._visits.get(visitor)
        if visit:
            visit.last_seen = time.monotonic()
        return visit

    def leave(self, visitor: str | None) -> None:
        self._visits.pop(visitor, None)
