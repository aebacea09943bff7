"""What the rows of both kinds of data share. They are in TRL's conversational format."""

from __future__ import annotations

import random
from typing import Any

from ..config import Config
from ..env.environment import system_prompt
from ..env.episode import Episode
from ..env.interfaces.json_actions import action_text
from ..env.scenario import Scenario
from ..scenarios.oracle import ActionData

FORMAT = 1  # of every export

Row = dict[str, Any]


def row_before(episode: Episode, turn: int, kind: str, config: Config) -> Row:
    """Its prompt is all that came before that turn, so no loss falls on an observation."""
    earlier = Episode(episode.scenario, episode.turns[:turn]).messages()
    template_kwargs = config.model.chat_template_kwargs
    return {
        "format": FORMAT,
        "scenario_id": episode.scenario.id,
        "kind": kind,
        **({"chat_template_kwargs": template_kwargs} if template_kwargs else {}),
        "prompt": [{"role": "system", "content": system_prompt(config.episode)}, *earlier],
    }


def completion(action: ActionData) -> list[dict[str, str]]:
    return [{"role": "assistant", "content": action_text(action)}]


def draws(scenario: Scenario, config: Config) -> random.Random:
    """Twins draw alike, so that only a look-up tells their rows apart."""
    return random.Random(f"{config.train.seed}/{scenario.pair or scenario.id}")
