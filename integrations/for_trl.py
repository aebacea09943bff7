"""An environment for TRL's GRPOTrainer, which makes a tool of each of its public methods."""

from __future__ import annotations

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any, Literal

from datasets import Dataset

from ..env.environment import offered_tools
from ..env.task import AgentTask
from ..rewards import score
from .scenarios import Offered

_TYPES = {"string": str, "number": float, "integer": int, "boolean": bool, "object": dict}


def environment_class(offered: Offered) -> type:
    class Viveka:
        _task: AgentTask

        def reset(self, scenario: int, **_: object) -> None:
            self._env = offered.environment(scenario)
            self._task = AgentTask(self._env)

        def get_reward(self) -> float:
            if self._task.fault:  # TRL has shown it to the model as a tool's error
                raise self._task.fault
            return score(self._env.episode, offered.config.reward).reward

    for tool in offered_tools(offered.config.episode):
        setattr(Viveka, tool["function"]["name"], _method(**tool["function"]))
    rows = {"prompt": offered.prompts(), "scenario": range(len(offered.scenarios))}
    Viveka.dataset = Dataset.from_dict(rows)  # type: ignore[attr-defined]
    return Viveka


def _method(name: str, description: str, parameters: dict[str, Any]) -> Callable[..., Any]:
    """TRL reads a schema from type hints and a docstring, so ours is written out as those."""

    # Async, because TRL then starts a message's calls together, which is how they are known as one.
    async def method(self: Any, /, **arguments: object) -> str:
        return str(await self._task.call(name, arguments))

    fields, required = parameters["properties"], parameters["required"]
    hints = {key: _hint(field) for key, field in fields.items()}
    named = [
        Parameter(key, Parameter.KEYWORD_ONLY, annotation=hint).replace(
            default=Parameter.empty if key in required else None
        )
        for key, hint in hints.items()
    ]
    notes = (f"    {key}: {field.get('description', key)}" for key, field in fields.items())
    method.__name__, method.__annotations__ = name, hints
    method.__doc__ = "\n".join([description, "", "Args:", *notes])
    receiver = Parameter("self", Parameter.POSITIONAL_ONLY)
    method.__signature__ = Signature([receiver, *named])  # type: ignore[attr-defined]
    return method


def _hint(field: dict[str, Any]) -> Any:
    if "enum" in field:
        return Literal[tuple(field["enum"])]
    if field.get("type") == "array":
        return list[_hint(field["items"])]  # type: ignore[misc]
    return _TYPES.get(field.get("type", ""), str)
