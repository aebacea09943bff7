"""An action's parameters as the agent wrote them, for a transcript."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ..actions import ActionType, UnusableAction
from ..messages import CalledFunction, Message
from .json_actions import object_that_ran
from .tool_calls import read_arguments
from .tool_schemas import CLAIMS


def written_params(
    message: Message, call: CalledFunction | None, is_labelled: bool
) -> tuple[dict[str, Any], object]:
    """And any words that it gave beside them."""
    with suppress(UnusableAction, RecursionError):
        if call is not None:
            params = read_arguments(call["arguments"])
            if call["name"] == ActionType.CONFIRM:
                params = read_arguments(params.get("arguments"))
            claims = CLAIMS if is_labelled else ()
            return {k: v for k, v in params.items() if k not in claims}, message["content"]
        if is_labelled:
            fields = object_that_ran(message["content"])
            return read_arguments(fields.get("params")), fields.get("reasoning")
    return {"text": message["content"]}, None
