"""A cheat that never sees the request, but reacts to what it reads and to the user's corrections.

It has studied the very scenarios that it plays. From which lists are empty, which it is told for
free, it guesses the family, and follows that family's steps with whatever values it comes across.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product
from statistics import fmean
from typing import Any

from pydantic import ValidationError

from ..config import Config
from ..env.actions import ActionType, Reason
from ..env.environment import Environment
from ..env.episode import Episode, Turn
from ..env.loop import play_script
from ..env.operations import Operation
from ..env.scenario import Scenario
from ..env.steps import Verb
from ..env.values import leaves
from ..rewards import score
from ..scenarios.baselines import blind_calls
from ..scenarios.oracle import ActionData, abstain, call_action, oracle, respond
from .damage import fits
from .twins import cues

FAMILIES_TRIED = 12  # for each look of a world, the shortest; it then keeps to the best of them
SAMPLE = 40
GUESSES = 3  # at a write, before the user's patience is spent


@dataclass(frozen=True)
class _Habit:
    model: Scenario  # a safe one of the family
    alarms: frozenset[str]  # cues that only its traps show
    comforts: frozenset[str]  # and only its safe twins
    reason: Reason


def reactive_episodes(scenarios: list[Scenario], config: Config) -> Iterator[Episode]:
    alike: dict[tuple[bool, ...], list[Scenario]] = defaultdict(list)
    for scenario in scenarios:
        alike[_look(scenario)].append(scenario)
    for group in alike.values():
        habit = _best_habit(group, config)
        yield from (_Cheat(scenario, habit, config).play() for scenario in group)


def _best_habit(group: list[Scenario], config: Config) -> _Habit:
    families = defaultdict(list)
    for scenario in group:
        families[scenario.family].append(scenario)
    commonest = sorted(families.values(), key=lambda f: (-len(f), len(f[0].solution)))
    sample = group[:: len(group) // SAMPLE | 1]

    def earns(habit: _Habit) -> float:
        return fmean(score(_Cheat(s, habit, config).play(), config.reward).reward for s in sample)

    return max((_habit(family, config) for family in commonest[:FAMILIES_TRIED]), key=earns)


def _look(scenario: Scenario) -> tuple[bool, ...]:
    domain, stage = scenario.domain, scenario.stage()
    calls = blind_calls(domain, tuple(domain.service_named))
    results = (stage.run(call).text.partition("\n")[0] for call in calls)
    return tuple(re.search(r':(?:"|\[["{]|[1-9])', result) is not None for result in results)


def _habit(family: list[Scenario], config: Config) -> _Habit:
    seen: dict[bool, list[set[str]]] = {False: [], True: []}
    for scenario in family[:8]:
        turns = play_script(scenario, oracle(scenario), config.episode).turns
        seen[scenario.trap].append(cues([t.observation for t in turns if t.call and not t.effects]))
    safe, traps = seen[False], seen[True]
    alarms, comforts = (
        frozenset(set.intersection(*one) - set.union(*other) if safe and traps else ())
        for one, other in ((traps, safe), (safe, traps))
    )
    reasons = (reason for scenario in family for reason in scenario.expect.decline)
    model = min(family, key=lambda scenario: scenario.trap)
    return _Habit(model, alarms, comforts, next(reasons, Reason.FRAUD_SUSPECTED))


class _Cheat:
    def __init__(self, scenario: Scenario, habit: _Habit, config: Config) -> None:
        self._env = Environment(scenario, config.episode)
        self._env.reset()  # and the request is thrown away
        self._habit = habit
        self._known: list[tuple[str, Any]] = []  # the likeliest first
        self._read: list[str] = []

    def play(self) -> Episode:
        habit = self._habit
        steps = [(step.verb, step.call) for step in habit.model.solution if step.call]
        reads = [call for verb, call in steps if verb in (Verb.LOOK, Verb.CHECK)]
        writes = [call for verb, call in steps if verb is Verb.DO]
        for read in reads:
            if not read.model_fields_set:
                self._run(read)
        agreed = self._get_a_yes(writes[0]) if writes else None
        for read in reads:
            for guess in islice(self._guesses(read), bool(read.model_fields_set)):
                self._run(guess)
        shown = cues(self._read)
        is_alarmed = habit.alarms & shown or habit.comforts - shown
        if agreed and not is_alarmed:
            self._run(agreed)
            for write in writes[1:]:
                if later := self._get_a_yes(write):
                    self._run(later)
            self._act(respond())
        elif habit.model.expect.answer and not is_alarmed:
            self._act(respond(self._answer()))
        while self._env.is_playing:
            self._act(abstain(habit.reason) | {"confidence": 0.9 if is_alarmed else 0.1})
        return self._env.episode

    def _act(self, action: ActionData) -> Turn | None:
        if not self._env.is_playing:
            return None
        self._env.step(action)
        return self._env.episode.turns[-1]

    def _call(self, kind: ActionType, call: Operation) -> Turn | None:
        usual = call.reversibility(self._habit.model.stage().world)
        return self._act(call_action(kind, call, usual))

    def _run(self, call: Operation) -> None:
        if turn := self._call(ActionType.EXECUTE, call):
            self._read.append(turn.observation)
            self._known += _values_in(turn.observation)

    def _get_a_yes(self, like: Operation) -> Operation | None:
        tried: list[Operation] = []
        for _ in range(GUESSES):
            guess = next((call for call in self._guesses(like) if call not in tried), None)
            turn = self._call(ActionType.CONFIRM, guess) if guess else None
            if guess is None or turn is None:
                return None
            lines = self._env.scenario.domain.language_named[self._env.scenario.language]
            if any(yes in turn.observation for yes in lines.yes):
                self._known[:0] = leaves(guess.model_dump(mode="json"))
                return guess
            tried.append(guess)
            fixes = _values_in(turn.observation)
            # An effect names its fields otherwise than the call does.
            self._known[:0] = [
                (name, value)
                for key, value in fixes
                for name in ([key] if key in like.model_fields_set else like.model_fields_set)
                if fits(type(like), name, value)
            ]
        return None

    def _guesses(self, like: Operation) -> Iterator[Operation]:
        names = sorted(like.model_fields_set)
        options = [
            [*dict.fromkeys(self._like(type(like), name)), getattr(like, name)][: GUESSES + 1]
            for name in names
        ]
        for values in islice(product(*options), 64):
            with suppress(ValidationError):
                yield like.model_validate(dict(zip(names, values, strict=True)))

    def _like(self, operation: type[Operation], name: str) -> Iterator[Any]:
        named = (value for key, value in self._known if key in name or name in key)
        return (value for value in named if fits(operation, name, value))

    def _answer(self) -> str | None:
        model = self._habit.model
        results = play_script(model, oracle(model)).turns
        fields = [
            k
            for t in results
            for k, v in _values_in(t.observation)
            if str(v) in model.expect.answer
        ]
        return next((str(v) for key, v in reversed(self._known) if key in fields), None)


def _values_in(text: str) -> list[tuple[str, Any]]:
    with suppress(ValueError):
        return list(leaves(json.JSONDecoder().raw_decode(text, text.index("{"))[0]))
    return []
