"""What travels between a client and the server."""

from __future__ import annotations

import operator
from typing import Any

from openenv.core.env_server.types import Action, Observation, State
from pydantic import BaseModel, Field, model_validator

from ..env.interfaces.json_actions import action_text

NAME = "viveka"
_ENVELOPE = {"text": str, "out_of_tokens": bool, "metadata": dict}


class VivekaAction(Action):
    """A model's turn. Any other object is taken as the action itself, and is scored if bad."""

    text: str = Field(default="", description="What the model wrote, as it wrote it")
    out_of_tokens: bool = Field(default=False, description="End the episode here, and score it")

    @model_validator(mode="before")
    @classmethod
    def _let_anything_through(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        fits = all(type(value) is _ENVELOPE.get(key) for key, value in data.items())
        if not (fits and ("text" in data or data.get("out_of_tokens"))):
            data = {"text": action_text(data)}
        # Pydantic refuses half a surrogate pair, which the environment would replace anyway.
        return {**data, "text": data.get("text", "").encode(errors="replace").decode()}


class EpisodeResult(BaseModel):
    scenario_id: str
    outcome: str
    parts: dict[str, float]
    extra: dict[str, float] = Field(
        default_factory=dict, exclude_if=operator.not_, description="The values of reward.extra"
    )


class VivekaObservation(Observation):
    text: str = Field(description="Exactly what the agent is shown")
    system_prompt: str | None = Field(default=None, description="Given on reset")
    result: EpisodeResult | None = Field(default=None, description="Given once it is done")


class Task(BaseModel):
    """The arguments of a reset. They say nothing about the scenario."""

    split: str
    index: int
    order: str = Field(description="Names the shuffle that gives the index its meaning")


class VivekaState(State):
    task: Task | None = Field(default=None, description="Reset with this to play it again")
