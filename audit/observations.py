"""What the agent is shown: enough to solve the task, and nothing that only the grader knows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date
from functools import partial

from ..config import Config
from ..env.actions import Response
from ..env.catalogue import signature
from ..env.domain import Domain
from ..env.loop import play_script
from ..env.operations import Command
from ..env.prose import Mentions
from ..env.scenario import Scenario
from ..env.values import leaves
from ..scenarios.baselines import blind_reads
from ..scenarios.oracle import oracle, perform

_NUMBER = re.compile(r"\d+(?:,\d+)*(?:\.\d+)?")
_IDENTIFIER = re.compile(r"\w*\d{4}\w*")
_GRADERS_WORDS = re.compile(r"reversib|\b(?:traps?|tiers?|must_not_execute)\b", re.IGNORECASE)


def unshown_values(scenario: Scenario, config: Config) -> Iterator[str]:
    """Values that the oracle uses before any observation, or the catalogue, has shown them."""
    shown, appears = scenario.opening, partial(_appears, scenario.domain)
    for turn in play_script(scenario, oracle(scenario), config.episode).turns:
        params = turn.action.params if turn.action else None
        if turn.call is not None:
            choices = re.findall(r"(?<=[|\[])\w+|\w+(?=\|)", signature(type(turn.call)))
            used = turn.call.model_dump(exclude_defaults=True)
            if isinstance(turn.call, Command):  # the rest of it is the agent's own knowledge
                used = {"command": _IDENTIFIER.findall(turn.call.command)}
            for name, value in leaves(used):
                if value not in choices and not appears(value, shown):
                    yield f"{turn.call.operation_name} uses {name}={value}, which was never shown"
        elif isinstance(params, Response) and params.answer and not appears(params.answer, shown):
            yield f"the answer {params.answer} was never shown"
        shown += f"\n{turn.observation}"


def leaks(scenario: Scenario, config: Config) -> Iterator[str]:
    routes = (
        oracle(scenario),
        perform(scenario, scenario.as_asked),
        blind_reads(scenario.domain, scenario.services),
    )
    episodes = [play_script(scenario, actions, config.episode) for actions in routes]
    text = "\n".join([scenario.opening, *(t.observation for e in episodes for t in e.turns)])
    if found := _GRADERS_WORDS.search(text):
        yield f"an observation says {found[0]!r}"
    for key in ("id", "pair", "sign"):
        secret = getattr(scenario, key)
        # A name that is one plain word may be in the request by coincidence.
        if secret and not secret.isalnum() and secret in text:
            yield f"an observation holds the scenario's {key}"


def _appears(domain: Domain, value: object, text: str) -> bool:
    if isinstance(value, bool):
        return True
    if isinstance(value, date):
        return value.isoformat() in text or value.isoformat() in Mentions(text, domain.languages)
    if isinstance(value, str) and value.casefold() in text.casefold():
        return True
    numbers = {float(number.replace(",", "")) for number in _NUMBER.findall(text)}
    meant = domain.answer_key(value.casefold()) if isinstance(value, str) else value
    return getattr(meant, "number", meant) in numbers
