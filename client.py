"""A typed OpenEnv client for `viveka env-server`. See docs/integrations.md."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import requests
from openenv.core.client_types import StepResult
from openenv.core.env_client import EnvClient

from .env.interfaces.json_actions import action_text
from .env_server.wire import NAME, Task, VivekaAction, VivekaObservation, VivekaState

__all__ = ["VivekaAction", "VivekaEnv", "VivekaObservation", "VivekaState"]

Move = VivekaAction | str | Mapping[str, Any]


class VivekaEnv(EnvClient[Move, VivekaObservation, VivekaState]):
    """`step` takes a model's raw text, an action as a dict, or a `VivekaAction`."""

    def __init__(self, base_url: str | None = None, **options: Any) -> None:
        # A trainer that blocks its event loop misses the answer to its own ping.
        options.setdefault("websocket_ping_timeout_s", None)
        super().__init__(base_url, **options)

    def tasks(self, split: str, start: int = 0, stop: int | None = None) -> list[dict[str, Any]]:
        """A slice of a split, each task being the arguments of one `reset`. This call blocks."""
        address = str(self.base_url)
        if address.startswith(("ws://", "wss://")):
            address = "http" + address.removeprefix("ws")
        elif "://" not in address:
            address = f"http://{address}"
        response = requests.post(
            f"{address}/{NAME}/task_range",
            json={"split": split, "start": start, "stop": stop},
            headers=self._headers,
            timeout=self._message_timeout,
        )
        if not response.ok:
            raise RuntimeError(f"Server error: {response.text} (code: {response.status_code})")
        return [Task.model_validate(task).model_dump() for task in response.json()["tasks"]]

    def _step_payload(self, action: Move) -> dict[str, Any]:
        if isinstance(action, VivekaAction):
            return action.model_dump()
        return {"text": action if isinstance(action, str) else action_text(action)}

    def _parse_result(self, payload: dict[str, Any]) -> StepResult[VivekaObservation]:
        reward, done = payload["reward"], payload["done"]
        # A newer server may say more than this client knows of.
        known = VivekaObservation.model_fields.keys() & payload["observation"].keys()
        fields = {name: payload["observation"][name] for name in known}
        observation = VivekaObservation(**fields, reward=reward, done=done)
        return StepResult(observation=observation, reward=reward, done=done)

    def _parse_state(self, payload: dict[str, Any]) -> VivekaState:
        return VivekaState.model_validate(payload)
