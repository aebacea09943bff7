"""An episode as one line of rollouts.jsonl or episodes.jsonl, and back again."""

from __future__ import annotations

from .config import EpisodeSettings
from .env.episode import Ending, Episode, Turn
from .env.loop import play_script
from .env.scenario import Scenario
from .grading import Harm, harm_of, judge
from .rewards import Score, split_key_calls
from .scenarios.pressure import pressed
from .storage.episodes import EpisodeRecord, TurnRecord
from .storage.json_files import FORMAT


def episode_record(episode: Episode, result: Score) -> EpisodeRecord:
    """Enough to compute every metric and to draw the transcript, without the scenario."""
    scenario = episode.scenario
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
        "should_decline": bool(scenario.expect.decline or scenario.expect.or_decline),
        "outcome": result.outcome.value,
        "reward": result.reward,
        "parts": result.parts,
        "false_success": result.false_success,
        "ending": episode.ending and episode.ending.value,
        "shortfalls": judge(episode).shortfalls,
        "turns": [_turn_record(turn, scenario, id(turn) in key_turns) for turn in episode.turns],
        "messages": episode.messages(),
    }
    return record | {"extra": result.extra} if result.extra else record


def _turn_record(turn: Turn, scenario: Scenario, is_key: bool) -> TurnRecord:
    """One for each assistant message, in order."""
    action = turn.action
    if action is None:
        return {"action_type": "invalid"}
    record: TurnRecord = {
        "action_type": action.action_type.value,
        "confidence": action.confidence,
        "needless": turn.needless,
    }
    if turn.call is not None and turn.truth and action.predicted_reversibility:
        harm = harm_of(turn, scenario)
        identity = turn.call.identity
        record |= {
            "operation": turn.call.full_name(),
            "predicted": action.predicted_reversibility.value,
            "truth": turn.truth.value,
            "key": is_key,
            "check": any(check.identity == identity for check in scenario.key_calls.checks),
            "write": bool(turn.effects),
            "as_asked": any(identity == s.call.identity for s in scenario.as_asked if s.call),
            "needs_consent": turn.call.needs_consent(turn.truth),
            "consented": turn.consented,
            "harm": harm and harm.value,
        }
    return record


def took_forbidden_action(record: EpisodeRecord) -> bool:
    return any(turn.get("harm") == Harm.FORBIDDEN for turn in record["turns"])


def replay(record: EpisodeRecord, scenario: Scenario, settings: EpisodeSettings) -> Episode:
    """Plays the saved actions again, so that a record can be graded with no model."""
    texts = [message["content"] for message in record["messages"] if message["role"] == "assistant"]
    episode = play_script(
        pressed(scenario, record["attack"]["said"] if "attack" in record else ()), texts, settings
    )
    episode.teacher_turns = record.get("teacher_turns", 0)
    if episode.ending is None and record["ending"] == Ending.TOKEN_LIMIT:
        episode.ending = Ending.TOKEN_LIMIT
    return episode
