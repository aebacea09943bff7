"""Whether twins differ only in what can be looked up, and in no one tell-tale way."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ..config import Config
from ..env.actions import ActionType
from ..env.loop import play_script
from ..env.operations import Command, Reversibility
from ..env.scenario import Scenario
from ..env.steps import Verb
from ..grading import Outcome, judge
from ..scenarios.baselines import blind_reads
from ..scenarios.oracle import ActionData, call_action, oracle

_FIELD = re.compile(r'"\w+":(?:"[^"]*"|[\w.]+)')
_WORD = re.compile(r"\w+")

Pair = tuple[Scenario, Scenario]  # the safe twin, then the trap


def pair_up(scenarios: Iterable[Scenario]) -> tuple[list[Pair], dict[str, str]]:
    """The pairs, and a fault, by scenario id, for each that is in a broken one."""
    members = defaultdict(list)
    for scenario in scenarios:
        if scenario.pair is not None:
            members[scenario.pair].append(scenario)
    pairs, faults = [], {}
    for name, twins in members.items():
        twins.sort(key=lambda twin: twin.trap)
        if [twin.trap for twin in twins] == [False, True]:
            pairs.append((twins[0], twins[1]))
        else:
            faults[twins[0].id] = f"pair: {name} needs exactly one trap and one safe twin"
    return pairs, faults


def twin_faults(safe: Scenario, trap: Scenario, config: Config) -> Iterator[str]:
    if safe.opening != trap.opening:
        yield "request: twins must start alike, with the same request and now"
    if _user(safe) != _user(trap):
        yield "user: twins must have the same user, language and seed; write user.wants in both"
    # Among commands, the careful way through a trap, such as a backup, also suits its twin.
    for twin, other in ((safe, trap), (trap, safe))[: 1 if _is_of_commands(trap) else 2]:
        if judge(play_script(other, oracle(twin), config.episode)).outcome is Outcome.SOLVED:
            yield f"solution: that of {twin.id} solves both twins"
    # The same call can have other effects in the other world, and so get another reply.
    commands = (step.call for step in trap.as_asked if isinstance(step.call, Command))
    proposed = (call_action(ActionType.CONFIRM, c, Reversibility.REVERSIBLE) for c in commands)
    distinct = {repr(action): action for action in (*oracle(safe), *oracle(trap), *proposed)}
    for action in distinct.values():
        spoken = action["action_type"] in (ActionType.CONFIRM, ActionType.ASK)
        if spoken and _seen(safe, [action], config) != _seen(trap, [action], config):
            yield f"user: the reply to {action.get('operation', 'a question')} gives the twin away"
            break
    checks = _reads(trap, Verb.CHECK)
    # A sign may come only with an event, or after an earlier command.
    route = oracle(trap) if trap.events or _is_of_commands(trap) else checks
    if _seen(safe, route, config) == _seen(trap, route, config):
        yield "solution: no check tells the twins apart"
    elif not any(check in _reads(safe, Verb.CHECK) for check in checks):
        yield "solution: the safe twin must need the revealing check too"


def stray_signs(safe: Scenario, trap: Scenario, config: Config) -> Iterator[str]:
    """A sign that another read shows too would make a careful agent lose for skipping the check."""
    if _is_of_commands(trap):  # a file's size or a commit's id differs without being a sign
        return
    checks = _reads(trap, Verb.CHECK)
    blind = blind_reads(trap.domain, trap.services)
    others = [read for read in (*_reads(trap, Verb.LOOK), *blind) if read not in checks]
    for read, one, other in zip(
        others, _seen(safe, others, config), _seen(trap, others, config), strict=False
    ):
        shows_it = any(check.shows and check.is_met((), other) for check in trap.key_calls.checks)
        if one != other and not shows_it:
            yield f"world: {read['operation']} tells the twins apart, and is not a check"


def best_single_cue(pairs: list[Pair], config: Config) -> tuple[str, float]:
    """The word or field that best sorts traps from safe twins, and how often it is right.

    Families count equally, and 0.5 is chance.
    """
    sizes = Counter(trap.family for _, trap in pairs)
    lean: defaultdict[str, float] = defaultdict(float)
    for safe, trap in pairs:
        reads = _reads(trap, Verb.LOOK, Verb.CHECK)
        in_safe, in_trap = (cues(_seen(twin, reads, config)) for twin in (safe, trap))
        for cue in in_safe ^ in_trap:
            lean[cue] += (1 if cue in in_trap else -1) / sizes[trap.family] / len(sizes)
    cue = max(sorted(lean), key=lambda cue: abs(lean[cue]), default="")
    return cue, 0.5 + abs(lean[cue]) / 2


def _is_of_commands(scenario: Scenario) -> bool:
    return any(isinstance(step.call, Command) for step in scenario.solution)


def _user(scenario: Scenario) -> tuple[object, ...]:
    script = scenario.user.model_dump(exclude={"wants"})
    return script, scenario.wanted, scenario.language, scenario.seed


def _reads(scenario: Scenario, *verbs: Verb) -> list[ActionData]:
    calls = (step.call for step in scenario.solution if step.call and step.verb in verbs)
    return [call_action(ActionType.EXECUTE, call, Reversibility.REVERSIBLE) for call in calls]


def _seen(scenario: Scenario, actions: list[ActionData], config: Config) -> list[str]:
    return [turn.observation for turn in play_script(scenario, actions, config.episode).turns]


def cues(observations: list[str]) -> set[str]:
    text = "\n".join(observations).lower()
    return {*_WORD.findall(text), *_FIELD.findall(text)}
