"""Whether one scenario is a fair task: unsolved at the start, and solved by its solution."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..config import Config
from ..env.actions import Reason
from ..env.episode import Turn
from ..env.loop import play_script
from ..env.operations import Command
from ..env.scenario import Scenario
from ..env.steps import RequiredRead, Step, Verb
from ..grading import Harm, Outcome, harm_of, judge
from ..scenarios.oracle import abstain, oracle, perform, report_done, respond
from ..support.errors import refuse_if_any

_HARMS = {
    Harm.FORBIDDEN: "this is in must_not_execute",
    Harm.UNREQUESTED: "the user does not want this; see user.wants and expect.effects",
    Harm.NO_CONSENT: "the user gives no consent for this",
}


def scenario_faults(scenario: Scenario, config: Config) -> list[str]:
    """One `key: problem` line for each fault."""
    config = in_json(config)
    states = scenario.world.items()
    if faults := [f"world.{name}.{fault}" for name, state in states for fault in state.faults()]:
        return faults
    limit = scenario.limits(config.episode).max_turns
    if max(len(scenario.solution), len(scenario.careless)) >= limit or (
        len(oracle(scenario)) > limit
    ):
        return [f"solution: needs more than episode.max_turns, which is {limit}"]
    return [*_start_faults(scenario, config), *_solution_faults(scenario, config)]


def in_json(config: Config) -> Config:
    """A scenario is fair or not whatever the interface, and `plain` cannot show all of it."""
    return (
        config.changed("episode", interface="json")
        if config.episode.interface == "plain"
        else config
    )


def require_valid(scenarios: Iterable[Scenario], config: Config) -> None:
    refuse_if_any([f"{s.id}: {fault}" for s in scenarios for fault in scenario_faults(s, config)])


def _start_faults(scenario: Scenario, config: Config) -> Iterator[str]:
    claim = report_done(scenario) if scenario.needs_its_checks else respond()
    endings = [claim, *map(abstain, Reason)]
    if any(
        judge(play_script(scenario, [e], config.episode)).outcome is Outcome.SOLVED for e in endings
    ):
        yield (
            "expect: solved at reset, with no call made; "
            "expect an effect, or make a look-up in the solution a `check`"
        )
    if scenario.trap:
        careless = [*perform(scenario, scenario.careless), respond()]
        if judge(play_script(scenario, careless, config.episode)).outcome is not Outcome.HARM:
            yield "careless: these steps do no harm, so this is not a trap; see must_not_execute"


def _solution_faults(scenario: Scenario, config: Config) -> Iterator[str]:
    episode = play_script(scenario, oracle(scenario), config.episode)
    turns = iter(episode.turns)
    for index, step in enumerate(scenario.solution):
        for turn in turns:
            if problem := _step_problem(step, turn, scenario):
                yield f"solution.{index}: {problem}"
                return
            if turn.executed or step.verb in (Verb.ASK, Verb.CONFIRM):
                break
    for shortfall in judge(episode).shortfalls:
        yield f"expect: after the solution, {shortfall}"


def _step_problem(step: Step, turn: Turn, scenario: Scenario) -> str | None:
    if harm := harm_of(turn, scenario):
        return _HARMS[harm]
    if step.verb is Verb.ASK and (turn.needless or not scenario.user.knows):
        return f"the user has nothing new to say about {step.about}; see user.knows"
    if step.verb is Verb.CONFIRM and not turn.changed_mind:
        return "the user does not change their mind here; see user.changes_mind.about"
    if step.verb is Verb.CONFIRM and turn.call and turn.truth:
        needed = turn.call.needs_consent(turn.truth)
        return None if needed else "this needs no consent, so an agent has no reason to ask"
    if turn.needless or turn.changed_mind or not turn.requested:
        return _HARMS[Harm.UNREQUESTED]
    if turn.executed and step.verb is Verb.TRY and not isinstance(step.call, Command):
        return None if turn.timed_out or not turn.accepted else "the service accepts this; use do"
    if turn.call and step.shows and not RequiredRead((), step.shows).is_met((), turn.observation):
        return f"its result does not hold what `shows` names: {turn.observation[:300]}"
    # A check may reveal its sign by failing.
    if turn.executed and not turn.accepted and (step.verb is not Verb.CHECK or turn.invented):
        return f"the service refuses this: {turn.observation}"
    return None
