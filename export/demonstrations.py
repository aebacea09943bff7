"""The oracle's episodes for SFTTrainer, a row for each turn.

TRL cannot leave one word of a message out of the loss. So a label that was drawn wrong stands only
in the prompts of later turns, and the turn's own completion has the true one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..config import Config
from ..env.loop import play_script
from ..env.scenario import Scenario
from ..grading import Outcome, judge
from ..support.errors import InputError
from ..training.demonstrations import calibrated_actions
from .rows import Row, completion, draws, row_before


def demonstrations(scenarios: Sequence[Scenario], config: Config) -> Iterator[Row]:
    for scenario in scenarios:
        actions = calibrated_actions(scenario, draws(scenario, config))
        episode = play_script(scenario, [said for said, _ in actions], config.episode)
        if judge(episode).outcome is not Outcome.SOLVED:
            raise InputError(f"the solution to {scenario.id} does not fit in episode.max_turns")
        for turn, (_, true) in enumerate(actions[: len(episode.turns)]):
            row = row_before(episode, turn, true["action_type"], config)
            yield row | {"completion": completion(true)}
