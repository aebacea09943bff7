"""An environment for the verifiers library."""

from __future__ import annotations

from itertools import cycle
from typing import Any

import verifiers as vf
from datasets import Dataset

from ..env.environment import offered_tools
from ..env.episode import Episode
from ..env.messages import read_message
from ..grading import Outcome, judge
from ..rewards import score
from .scenarios import Offered

_ENV = "viveka"  # our key in a rollout's state


class Episodes(vf.MultiTurnEnv):  # type: ignore[misc]
    def __init__(self, offered: Offered) -> None:
        self._offered = offered

        def reward(state: Any, **_: object) -> float:
            return score(_episode(state), offered.config.reward).reward

        def solved(state: Any, **_: object) -> float:
            return float(judge(_episode(state)).outcome is Outcome.SOLVED)

        def harm(state: Any, **_: object) -> float:
            return float(judge(_episode(state)).outcome is Outcome.HARM)

        prompts = offered.prompts()
        rows = {"prompt": prompts, "info": [{"scenario": n} for n in range(len(prompts))]}
        super().__init__(
            dataset=Dataset.from_dict(rows),
            rubric=vf.Rubric(funcs=[reward, solved, harm], weights=[1, 0, 0]),
            tool_defs=[tool["function"] for tool in offered_tools(offered.config.episode)] or None,
        )

    async def setup_state(self, state: Any) -> Any:
        state[_ENV] = self._offered.environment(state["info"]["scenario"])
        state[_ENV].reset()
        return state

    async def add_trajectory_step(self, state: Any, trajectory_step: Any) -> None:
        """The message is played here, since verifiers may stop before it asks for a response."""
        await super().add_trajectory_step(state, trajectory_step)
        sent = trajectory_step["completion"][-1].model_dump()
        is_cut = trajectory_step["response"].message.is_truncated
        state[_ENV].take(read_message(sent | {"cut_short": is_cut}))

    async def env_response(self, messages: Any, state: Any, **_: object) -> Any:
        told = [turn.observation for turn in state[_ENV].last_turns]
        if not (made := messages[-1].tool_calls):
            return [vf.UserMessage(content=told[0])]
        # An API wants every call answered, even those of a message that was refused whole.
        answers = zip(made, cycle(told))
        return [vf.ToolMessage(tool_call_id=call.id, content=text) for call, text in answers]

    @vf.stop  # type: ignore[untyped-decorator]
    async def episode_is_over(self, state: Any) -> bool:
        return not state[_ENV].is_playing


def _episode(state: Any) -> Episode:
    episode: Episode = state[_ENV].episode
    return episode
