"""Read a chat completion, however its server words the ending and counts the tokens."""

from __future__ import annotations

import json
import re
from collections.abc import Container, Mapping
from typing import Any

from ..env.messages import Message, read_message
from .endpoint_faults import Cause, Fault, http_fault

_FINISHED = re.compile(r"stop.*|eos.*|end_turn|complete.*|tool_(calls|use)|function_call")
_GARBLED = re.compile(r"malformed_function_call|unexpected_tool_call")
_CUT = ("length", "max_tokens", "max_output_tokens")
_NO_ROOM = ("model_length", "model_context_window_exceeded")
_WITHHELD = re.compile(r"filter|safety|recitation|prohibited|blocklist|guardrail|sensitive")
_GIVEN_UP = re.compile(r"error|abort|cancel|timeout|insufficient")
_NEAR_THE_LIMIT = 0.9


def read_completion(
    data: Any, turn_limit: int, parameters: Container[str]
) -> tuple[Message | None, dict[str, int]]:
    """The message, or None if the context ran out, and the tokens. Raises Fault."""
    # A router that has already sent its 200 reports a provider's failure in the body.
    if error := data.get("error") or data["choices"][0].get("error"):
        code = error.get("code")
        status = code if isinstance(code, int) and code >= 400 else 502
        raise http_fault(status, {}, json.dumps(error).encode(), parameters)
    choice, tokens = data["choices"][0], _tokens(data.get("usage") or {})
    ending = str(choice.get("finish_reason") or "").lower()
    native = str(choice.get("native_finish_reason") or "").lower()  # which a router calls "stop"
    if _GARBLED.search(f"{ending} {native}"):
        return garbled_call(f"finish_reason {(native or ending)[:80]}"), tokens
    if _WITHHELD.search(ending):
        raise Fault(Cause.THIS_REQUEST, "the provider's content filter withheld the answer")
    message = read_message((choice.get("message") or {}) if ending else choice["message"])
    if ending in _NO_ROOM:
        return None, tokens
    if ending in _CUT:
        ran_out = ran_out_of_context(tokens.get("completion", 0), turn_limit)
        return None if ran_out else message | {"cut_short": True}, tokens
    is_empty = not (message["content"].strip() or "tool_calls" in message)
    if is_empty and (_GIVEN_UP.search(native) or _WITHHELD.search(native)):
        ending = native
    # Some servers never give a finish_reason, but a turn of no tokens is not the model's.
    has_ended = _FINISHED.fullmatch(ending) if ending else tokens.get("completion") != 0
    if _GIVEN_UP.search(ending) or (is_empty and not has_ended):
        problem = f"the server gave the answer up (finish_reason {ending[:40] or 'null'})"
        raise Fault(Cause.PASSING, problem)
    return message, tokens


def ran_out_of_context(written: int, turn_limit: int) -> bool:
    """Of a turn that was cut. A server may count a few tokens short, so it must be well below."""
    return 0 < written < _NEAR_THE_LIMIT * turn_limit


def garbled_call(explanation: str) -> Message:
    """The server's words may quote a draft, so they are kept where nothing is read as an action."""
    content = "<tool_call> (the server could not parse this call)"
    return read_message({"content": content, "reasoning": explanation})


def _tokens(usage: Mapping[str, Any]) -> dict[str, int]:
    read = usage.get("prompt_tokens_details") or {}
    written = usage.get("completion_tokens_details") or {}
    counts = {
        "prompt": usage.get("prompt_tokens"),
        "cached": read.get("cached_tokens", usage.get("prompt_cache_hit_tokens")),
        "completion": usage.get("completion_tokens"),
        "reasoning": written.get("reasoning_tokens", usage.get("reasoning_tokens")),
    }
    known = {kind: count for kind, count in counts.items() if type(count) is int and count >= 0}
    if not known.get("prompt"):
        return {}  # no prompt is empty, so this server does not count
    # xAI and Gemini leave reasoning out of completion_tokens, and have it in the total.
    said, total = known.get("completion", 0), usage.get("total_tokens")
    if type(total) is int and (apart := total - known["prompt"] - said) > 0:
        return {"reasoning": apart, **known, "completion": said + apart}
    if known.get("reasoning", 0) > said:
        known["completion"] = said + known["reasoning"]
    return known
