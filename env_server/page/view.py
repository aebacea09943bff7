"""The page as HTML. Every value passes through Jinja's escaping, so text stays text."""

from __future__ import annotations

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from ...config import Config
from ...env.catalogue import description
from ...env.environment import system_prompt
from ...env.episode import Episode, Turn
from ...env.interfaces.base import SPOKEN
from ...env.loop import play_script
from ...env.operations import Command
from ...env.plugins import find_domain
from ...env.scenario import Scenario
from ...grading import Outcome, harm_of, judge
from ...rewards import score
from ...scenarios.oracle import oracle
from ...support.errors import VivekaError
from ...support.templates import html_templates
from .forms import fields_of
from .plays import YOU, Performer, Play
from .stories import Story, details_to_ask, main_service
from .visits import Place, Visit

MAX_SHOWN_CHARS = 2000
Rejected = tuple[Mapping[str, str], Mapping[str, str]]  # what was typed, and its problems


@dataclass(frozen=True)
class _World:
    scenario: Scenario
    reference: Episode  # the oracle's
    same_moves: Outcome


class View:
    def __init__(
        self, config: Config, stories: list[Story], performers: Mapping[str, Performer]
    ) -> None:
        self._config = config
        domain = find_domain(config.episode.domain)
        templates = html_templates(
            Path(__file__).parent,
            fields_and_text=_fields_and_text,
            fields=fields_of,
            description=description,
            harm=harm_of,
            outcome=lambda play: judge(play.env.episode).outcome,
        )
        templates.globals.update(
            domain=domain,
            services=domain.offered(config.episode.services),
            spoken=SPOKEN,
            performers=performers,
            prompt=system_prompt(config.episode),
            requests=[(main_service(s), number, s[0].request) for number, s in enumerate(stories)],
            is_command=lambda call: isinstance(call, Command),
            you=YOU,
            max_shown_chars=MAX_SHOWN_CHARS,
        )
        self._template = templates.get_template("page.html")

    def page(
        self, place: Place, visit: Visit, play: Play, notice: str | None, rejected: Rejected | None
    ) -> str:
        """Until the episode is over, this holds only what the agent was shown."""
        episode, ending = play.env.episode, None
        try:
            ending = self._ending(episode, visit.worlds(place.twin)) if episode.ending else None
        except VivekaError as error:  # from reward.extra, whose files are not for visitors
            logging.getLogger(__name__).error("%s", error)
            notice = "This episode has no score. The server's log has the cause."
        typed, problems = rejected or (play.kept, {})
        return self._template.render(
            place=place,
            visit=visit,
            play=play,
            episode=episode,
            ending=ending,
            notice=notice,
            typed=typed,
            problems=problems,
            main_service=main_service(visit.story),
            details=details_to_ask(visit.story),
        )

    def _ending(self, episode: Episode, scenarios: list[Scenario]) -> dict[str, object]:
        settings, moves = self._config.episode, [turn.message for turn in episode.turns]
        worlds = [
            _World(
                scenario,
                play_script(scenario, oracle(scenario), settings),
                judge(play_script(scenario, moves, settings)).outcome,
            )
            for scenario in scenarios
        ]
        return {
            "result": score(episode, self._config.reward),
            "shortfalls": judge(episode).shortfalls,
            "sign": next((scenario.sign for scenario in scenarios if scenario.sign), None),
            "worlds": worlds,
            "telling": _telling_turns(worlds),
        }


def _fields_and_text(turn: Turn) -> tuple[Any, str]:
    """A service answers in one line of JSON, which notices may follow. A command prints text."""
    if isinstance(turn.call, Command) or not turn.observation.startswith("{"):
        return None, turn.observation
    result, _, notices = turn.observation.partition("\n")
    return json.loads(result), notices


def _telling_turns(worlds: list[_World]) -> tuple[Turn, ...]:
    """The first call that both twins need, and that answers differently in each."""
    if len(worlds) == 2:
        for here, there in product(*(world.reference.turns for world in worlds)):
            same_call = here.executed and there.executed and here.call == there.call
            if same_call and here.observation != there.observation:
                return here, there
    return ()
