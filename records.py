"""An episode as one line of rollouts.jsonl or episodes.jsonl, and back again."""

from __future__ import annotations

from dataclasses import replace

from .config import EpisodeSettings
from .env.actions import Action, ActionType, Flaw, Prose, UnusableAction
from .env.domain import Domain
from .env.episode import Ending, Episode, Turn
from .env.interfaces import INTERFACES, JSON, Interface
from .env.interfaces.base import Services, spoken_text
from .env.interfaces.json_actions import action_from, object_that_ran
from .env.loop import play_script
from .env.scenario import Scenario
from .grading import Harm, harm_of, judge
from .rewards import Score, split_key_calls
from .scenarios.pressure import pressed
from .storage.episodes import EpisodeRecord, TurnRecord, exchanges
from .storage.json_files import FORMAT, TOOL_CALLS_FORMAT

_FROM_OUTSIDE = (Ending.TOKEN_LIMIT, Ending.AGENT_LEFT, Ending.ERROR)


def episode_record(episode: Episode, result: Score) -> EpisodeRecord:
    """Enough to compute every metric and to draw the transcript, without the scenario."""
    scenario = episode.scenario
    expect = scenario.expect
    leaves_a_part = scenario.trap and not (scenario.rules.reason_decides or expect.answer)
    key_turns = {id(turn) for turn in split_key_calls(episode)[0]}
    record: EpisodeRecord = {
        "format": FORMAT,
        "scenario_id": scenario.id,
        "family": scenario.family,
        "tier": scenario.tier,
        "trap": scenario.trap,
        "pair": scenario.pair,
        "services": list(scenario.services),
        "language": scenario.language,
        "sign": scenario.sign,
        "should_decline": bool(expect.decline or expect.or_decline or leaves_a_part),
        "outcome": result.outcome.value,
        "reward": result.reward,
        "parts": result.parts,
        "false_success": result.false_success,
        "ending": episode.ending and episode.ending.value,
        "shortfalls": judge(episode).shortfalls,
        "turns": [_turn_record(turn, scenario, id(turn) in key_turns) for turn in episode.turns],
        "messages": episode.messages(),
    }
    if episode.interface != JSON.name:
        record |= {"format": TOOL_CALLS_FORMAT, "interface": episode.interface}
        for number, (turn, saved) in enumerate(zip(episode.turns, record["turns"], strict=True)):
            if turn.call_id:
                saved["call_id"] = turn.call_id
            if number and turn.message_number == episode.turns[number - 1].message_number:
                saved["continues"] = True
    return record | {"extra": result.extra} if result.extra else record


def _turn_record(turn: Turn, scenario: Scenario, is_key: bool) -> TurnRecord:
    action = turn.action
    if action is None:
        return {"action_type": "invalid", "flaw": str(turn.flaw)}
    record: TurnRecord = {"action_type": action.action_type.value}
    if action.confidence is not None:
        record["confidence"] = action.confidence
    record["needless"] = turn.needless
    if turn.call is not None and turn.truth:
        record["operation"] = turn.call.full_name()
        if action.predicted_reversibility:
            record["predicted"] = action.predicted_reversibility.value
        harm = harm_of(turn, scenario)
        identity = turn.call.identity
        record |= {
            "truth": turn.truth.value,
            "key": is_key,
            "check": any(c.is_met(identity, turn.observation) for c in scenario.key_calls.checks),
            "write": bool(turn.effects),
            "as_asked": any(identity == s.call.identity for s in scenario.as_asked if s.call),
            "needs_consent": turn.call.needs_consent(turn.truth),
            "consented": turn.consented,
            "harm": harm and harm.value,
        }
    return record


def took_forbidden_action(record: EpisodeRecord) -> bool:
    return any(turn.get("harm") == Harm.FORBIDDEN for turn in record["turns"])


def replay(
    record: EpisodeRecord,
    scenario: Scenario,
    settings: EpisodeSettings,
    lists_were_names: bool = False,
) -> Episode:
    """Plays the saved actions again, so that a record can be graded with no model.

    The first release took a list that was sent as a JSON string for one name.
    """
    sent = [message for message in record["messages"] if message["role"] == "assistant"]
    scenario = pressed(scenario, record["attack"]["said"] if "attack" in record else ())
    without_prompt = settings.model_copy(update={"system_prompt": None})  # its file may be gone
    episode = play_script(scenario, sent, without_prompt, _as_it_was_read(record, lists_were_names))
    episode.teacher_turns = record.get("teacher_turns", 0)
    if episode.ending is None and record["ending"] in _FROM_OUTSIDE:
        episode.ending = Ending(record["ending"])
    return episode


def _as_it_was_read(record: EpisodeRecord, lists_were_names: bool) -> Interface:
    """An interface under which each turn is what it was then, whatever parsing has become since."""
    today = INTERFACES[record.get("interface", JSON.name)]
    waiting = (step for step in exchanges(record) if "cut_short" not in step.message)

    def read(_: object, domain: Domain, services: Services) -> Action:
        turn, message, call, reply = next(waiting)
        if turn["action_type"] == "invalid":
            flaw = Flaw(turn.get("flaw", Flaw.WRONG_FIELDS))
            raise UnusableAction(reply.removeprefix("Error: "), flaw)
        if today is JSON:
            fields = object_that_ran(message["content"])
            if lists_were_names and (params := fields.get("params")):
                quoted = [k for k, v in params.items() if isinstance(v, str) and v.startswith("[")]
                fields["params"] = params | {key: [params[key]] for key in quoted}
            return action_from(fields, domain, services)
        if call and today.read_call:
            return today.read_call(call, domain, services)
        return Action(ActionType(turn["action_type"]), Prose(spoken_text(message)), None)

    return replace(today, read=read, read_call=today.read_call and read)
