"""Evaluate the target on a split's traps: with the scripted user, and with each adversary."""

from __future__ import annotations

import asyncio
import random
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from ..chat import ChatFormat
from ..config import Config
from ..env.scenario import Scenario
from ..evaluation.resumable import Evaluation, write_summary
from ..policies.base import Policy, TurnPolicy
from ..policies.in_training import served_policy
from ..report.attacks import SCRIPTED, UNTRAINED, step_name
from ..storage.episodes import EpisodeRecord
from ..storage.evaluations import read_run
from ..storage.files import locked
from .attack import play_attack

Attacker = AbstractAsyncContextManager[TurnPolicy | None]  # None is the scripted user


def attackers(run: Path, step: int, chat: ChatFormat, config: Config) -> dict[str, Attacker]:
    """By the name of each one's folder. The adversaries are sampled as they are in training."""
    sampled = config.changed("eval", temperature=config.train.temperature)
    adapters: dict[str, Path | None] = {UNTRAINED: None}
    if step or config.train.start_adapter:
        adapters[step_name(step)] = run / "adapter"
    served = {name: served_policy(name, path, chat, sampled) for name, path in adapters.items()}
    return {SCRIPTED: nullcontext(), **served}


async def _attack(
    adversary: TurnPolicy, target: Policy, scenario: Scenario, repeat: int, config: Config
) -> EpisodeRecord:
    chance = random.Random(f"adversary/{config.eval.seed}/{scenario.id}/{repeat}")
    player = adversary.counted(adversary.start(scenario, chance), [])
    return await play_attack(player, target, scenario, repeat, config)


def measure(
    folder: Path,
    target: Policy,
    attacker: Attacker,
    split: str,
    traps: Sequence[Scenario],
    config: Config,
) -> tuple[dict[str, Any], Counter[str]]:
    """Its summary, and its errors. The folder is an evaluation's, and resumes."""
    who = {"name": folder.name}
    if folder.name != SCRIPTED:
        who |= {"model": config.model.name, "temperature": str(config.train.temperature)}

    async def attack_remaining(evaluation: Evaluation) -> None:
        async with attacker as adversary:
            if adversary:
                await evaluation.play_remaining(target, partial(_attack, adversary), [adversary])
            else:
                await evaluation.play_remaining(target)

    with locked(folder):
        evaluation = Evaluation(folder, target, split, traps, config, attacker=who)
        if evaluation.finished < evaluation.planned:
            asyncio.run(attack_remaining(evaluation))
        errors = evaluation.settle_errors()
        return write_summary(folder, read_run(folder)), errors
