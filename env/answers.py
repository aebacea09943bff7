"""Whether an agent's answer is the fact that was asked for."""

from __future__ import annotations

import json
import re
from collections.abc import Hashable
from contextlib import suppress
from itertools import takewhile

from .actions import Prose
from .episode import Episode
from .prose import Mentions
from .scenario import Scenario
from .values import leaves

_WRAPPING = " \"'“”‘’`*.,;:!।"
_SEPARATORS = re.compile(r"(?<=.)[\s()/_-]+|\(")


def is_right(answer: str | bool | None, scenario: Scenario) -> bool:
    """The whole answer must be the value, so listing several guesses never matches."""
    if isinstance(answer, bool):
        answer = "yes" if answer else "no"
    if answer is None:
        return False
    given = _spellings(answer, scenario)
    return any(given & _spellings(right, scenario) for right in scenario.expect.answer)


def _spellings(answer: str, scenario: Scenario) -> set[Hashable]:
    text = " ".join(answer.casefold().split()).rstrip(_WRAPPING).lstrip(_WRAPPING.replace(".", ""))
    joined = _SEPARATORS.sub("", text)
    is_a_short_number = joined.isdigit() and len(joined) < 6  # "1-2" is a guess, and not 12
    return {scenario.domain.answer_key(text), text if is_a_short_number else joined}


def is_stated_in_prose(episode: Episode) -> bool:
    scenario = episode.scenario
    answers, languages = scenario.expect.answer, scenario.domain.languages
    after_the_calls = takewhile(lambda turn: not turn.executed, reversed(episode.turns))
    params = (turn.action.params for turn in after_the_calls if turn.action)
    messages = [Mentions(said.text, languages) for said in params if type(said) is Prose]
    stating = [message for message in messages if any(answer in message for answer in answers)]
    rivals = _rivals(episode) if stating else []
    return any(not any(rival in message for rival in rivals) for message in stating)


def _rivals(episode: Episode) -> list[object]:
    """The other values shown in the answer's field, unless the user said them."""
    scenario = episode.scenario
    fields: dict[tuple[str, bool], list[object]] = {}
    for turn in episode.turns:
        with suppress(ValueError):  # an error, or the user's words
            for name, value in leaves(json.loads(turn.observation.partition("\n")[0])):
                held = Mentions(str(value), scenario.domain.languages)
                is_answer = any(answer in held for answer in scenario.expect.answer)
                fields.setdefault((name, is_answer), []).append(value)
    asked = Mentions(scenario.opening, scenario.domain.languages)
    others = (v for name, is_answer in fields if is_answer for v in fields.get((name, False), ()))
    return [value for value in others if value not in asked]
