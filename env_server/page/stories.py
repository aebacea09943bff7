"""The requests that the page lists."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

from ...config import Config
from ...env.scenario import Scenario
from ...scenarios.splits import load_scenarios, showcase
from ...support.errors import InputError

Story = list[Scenario]  # one scenario, or twins


def load_stories(config: Config) -> list[Story]:
    """Twins share one entry, and the order says nothing of the tier."""
    stories: dict[object, Story] = defaultdict(list)
    sources: list[str | Path] = [showcase(config), *config.scenarios.files]
    for number, source in enumerate(sources):
        for scenario in load_scenarios(source, config):
            # Twins may lie in two of the user's files, but a copy is no twin of a curated one.
            name = scenario.pair or (source, scenario.id)
            stories[number > 0, name, scenario.request].append(scenario)
    if not stories:
        raise InputError("episode.services: the page has no request for these; add scenarios.files")

    def place(story: Story) -> tuple[bool, str, str]:
        opens = any(scenario.id == scenario.domain.first_scenario for scenario in story)
        return not opens, main_service(story), story[0].request

    return sorted(stories.values(), key=place)


def main_service(story: Story) -> str:
    return next(iter(story[0].services), "")


def details_to_ask(story: Story) -> dict[str, str]:
    """Each name that a question may be about, and an operation that takes it.

    It is empty where the user answers any question, and is the same for both twins.
    """
    details: dict[str, str] = {}
    for scenario in (one for one in story if one.rules.questions_name_a_parameter):
        for service in scenario.services:
            for name, operation in scenario.domain.service_named[service].operations.items():
                details = dict.fromkeys(operation.model_fields, name) | details
        knows = scenario.user.knows
        within_reach = {reply for name, reply in knows.items() if name in details}
        details |= {name: "" for name, reply in knows.items() if reply not in within_reach}
    return dict(sorted(details.items()))
