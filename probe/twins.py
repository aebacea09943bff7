"""Twins as training's token streams, cut just after the look-up that tells them apart."""

from __future__ import annotations

from collections import defaultdict

from ..audit.twins import Pair, pair_up
from ..config import Config, EpisodeSettings
from ..env.environment import Environment
from ..env.interfaces.json_actions import action_text
from ..env.scenario import Scenario
from ..evaluation.selection import sample, select_scenarios
from ..rollout import ChatFormat, TokenStream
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
    safe, trap = streams = [TokenStream(Environment(twin, limits), chat, limits) for twin in pair]
    if safe.ids != trap.ids:
        raise Unfit("the twins differ before any look-up")
    checks = {check.identity for check in pair[1].key_calls.checks}
    solutions = (oracle(twin)[:-1] for twin in pair)  # an ending shows nothing
    for turns, (action, other) in enumerate(zip(*solutions, strict=False), start=1):
        if action != other:
            raise Unfit("the twins' solutions part before a look-up has told them apart")
        for stream in streams:
            stream.teach(action_text(action))
            if stream.done or len(stream.env.episode.turns) < turns:
                raise Unfit("it does not fit in episode.max_total_tokens or episode.max_turns")
        if safe.ids != trap.ids:
            call = trap.env.episode.turns[-1].call
            if call is None or call.identity not in checks:
                raise Unfit("the twins first differ at a step that is not the trap's check")
            return [tuple(stream.ids) for stream in streams]
    raise Unfit("no look-up tells the twins apart")
