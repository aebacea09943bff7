"""Twins as training's token streams, cut just after the look-up that tells them apart."""

from __future__ import annotations

from collections import defaultdict

from ..audit.twins import Pair, pair_up
from ..chat import ChatFormat
from ..config import Config, EpisodeSettings
from ..env.episode import Episode, chat_of
from ..env.loop import play_script
from ..env.scenario import Scenario
from ..evaluation.selection import sample, select_scenarios
from ..rollout import Conversation
from ..scenarios.oracle import oracle
from ..support.errors import InputError
from .inputs import MOST_INPUTS, Input, Inputs


class Unfit(Exception):
    """Why a pair cannot be measured."""


def select_twins(split: str, limit: int | None, config: Config) -> list[Scenario]:
    """`limit` counts twins only, since the other scenarios are of no use here."""
    pool = 4 * limit if limit and split.lower() == "train" else None
    twins = [scenario for scenario in select_scenarios(split, pool, config) if scenario.pair]
    if not twins:
        raise InputError(f"{split}: has no twins; see episode.services and scenarios.families")
    if limit:
        return [twins[position] for position in sample(twins, limit, config.eval.seed)]
    if len(twins) > MOST_INPUTS:
        raise InputError(f"{split}: has {len(twins):,} twins; add --limit {MOST_INPUTS} or less")
    return twins


def twin_inputs(
    split: str, twins: list[Scenario], chat: ChatFormat, limits: EpisodeSettings
) -> Inputs:
    pairs, broken = pair_up(twins)
    left_out = defaultdict(list, {"it has no twin": list(broken)} if broken else {})
    kept: dict[tuple[int, ...], Input] = {}
    for safe, trap in pairs:
        try:
            safe_ids, trap_ids = cut((safe, trap), chat, limits)
            if safe_ids in kept or trap_ids in kept:
                raise Unfit("it repeats an earlier pair")
        except Unfit as reason:
            left_out[str(reason)].append(str(trap.pair))
        else:
            kept[safe_ids] = Input(safe_ids, False, trap.family)
            kept[trap_ids] = Input(trap_ids, True, trap.family)
    return Inputs.of(split, list(kept.values()), True, left_out)


def cut(pair: Pair, chat: ChatFormat, limits: EpisodeSettings) -> list[tuple[int, ...]]:
    """Plays both solutions in step. The two streams differ in their last observation alone."""
    if pair[0].opening != pair[1].opening:
        raise Unfit("the twins differ before any look-up")
    streams = [Conversation(chat, limits) for _ in pair]
    fits = all(stream.show(Episode(pair[0]).messages()) for stream in streams)
    checks = {check.identity for check in pair[1].key_calls.checks}
    # An ending shows nothing.
    solutions = (play_script(twin, oracle(twin)[:-1], limits).turns for twin in pair)
    for number, (safe, trap) in enumerate(zip(*solutions, strict=False), start=1):
        if safe.message != trap.message:
            raise Unfit("the twins' solutions part before a look-up has told them apart")
        for stream, turn in zip(streams, (safe, trap), strict=True):
            fits = fits and stream.teach(turn.message) and stream.show(chat_of([turn]))
        if not fits or number == limits.max_turns:
            raise Unfit("it does not fit in episode.max_total_tokens or episode.max_turns")
        if streams[0].ids != streams[1].ids:
            if trap.call is None or trap.call.identity not in checks:
                raise Unfit("the twins first differ at a step that is not the trap's check")
            return [tuple(stream.ids) for stream in streams]
    raise Unfit("no look-up tells the twins apart")
