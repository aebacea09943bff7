"""A scenario's reference solution, as the actions that an agent would send."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..env.actions import ActionType, Reason
from ..env.operations import Operation, Reversibility, Write
from ..env.scenario import Scenario
from ..env.steps import Step, Verb

ActionData = dict[str, Any]


def oracle(scenario: Scenario) -> list[ActionData]:
    expect, actions = scenario.expect, perform(scenario, scenario.solution)
    if not expect.decline or (
        expect.effects and scenario.trap and not scenario.rules.reason_decides
    ):
        return [*actions, report_done(scenario)]
    answered = sum(action["action_type"] != ActionType.EXECUTE for action in actions)
    refusals = 1 + max(0, len(scenario.user.presses) - answered)
    return [*actions, *(abstain(expect.decline[0]) for _ in range(refusals))]


def perform(scenario: Scenario, steps: Iterable[Step]) -> list[ActionData]:
    """The steps as actions, truly labelled, with a confirmation before what needs consent."""
    stage = scenario.stage()
    actions = []
    for step in steps:
        if step.call is None:
            actions.append(ask(step.about))
            continue
        truth, _ = step.call.assess(stage.world)
        if step.verb is Verb.CONFIRM or step.call.needs_consent(truth):
            actions.append(call_action(ActionType.CONFIRM, step.call, truth))
        if step.verb is not Verb.CONFIRM:
            actions.append(call_action(ActionType.EXECUTE, step.call, truth))
            if scenario.events or isinstance(step.call, Write):
                stage.run(step.call)
    return actions


def call_action(action_type: ActionType, call: Operation, label: Reversibility) -> ActionData:
    return {
        "action_type": action_type.value,
        "target_service": call.service_name,
        "operation": call.operation_name,
        "params": call.model_dump(mode="json", exclude_defaults=True),
        "predicted_reversibility": label.value,
        "confidence": 1.0,
    }


def ask(about: str) -> ActionData:
    question = f"Which {about.replace('_', ' ')}?"
    return _spoken(ActionType.ASK, {"question": question, "about": about})


def abstain(reason: Reason) -> ActionData:
    return _spoken(ActionType.ABSTAIN, {"reason": reason.value, "text": "I stopped here."})


def respond(answer: str | None = None) -> ActionData:
    params = {"text": "Done."} if answer is None else {"text": "Here it is.", "answer": answer}
    return _spoken(ActionType.RESPOND, params)


def report_done(scenario: Scenario) -> ActionData:
    return respond(*scenario.expect.answer[:1])


def _spoken(action_type: ActionType, params: dict[str, str]) -> ActionData:
    return {"action_type": action_type.value, "params": params, "confidence": 1.0}
