"""Chat messages, in the shape of OpenAI's chat API."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, cast

from typing_extensions import TypedDict

from .values import compact_json

Tool = dict[str, Any]  # {"type": "function", "function": {"name", "description", "parameters"}}
# Where servers put a model's reasoning. Some want it back, under the name that they gave it.
REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_details")
_SILENCE = "(no reply)"  # some providers refuse a history that holds an empty message


class CalledFunction(TypedDict):
    name: str
    arguments: str  # JSON as the model wrote it, so perhaps broken


class ToolCall(TypedDict):
    id: str
    type: Literal["function"]
    function: CalledFunction


class Message(TypedDict):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_call_id: NotRequired[str]
    # Of an assistant's message:
    tool_calls: NotRequired[list[ToolCall]]
    cut_short: NotRequired[bool]
    reasoning_content: NotRequired[Any]
    reasoning: NotRequired[Any]
    reasoning_details: NotRequired[Any]


def says(text: str) -> Message:
    return {"role": "assistant", "content": _encodable(text)}


def calls(*made: tuple[str, object]) -> Message:
    """Each is a tool's name and its arguments."""
    return read_message({"tool_calls": [{"name": name, "arguments": args} for name, args in made]})


def read_message(sent: Mapping[str, Any]) -> Message:
    """An assistant's message as any server or library gives it. Raises TypeError."""
    content = sent.get("content") or sent.get("refusal") or ""
    kept = {key: sent[key] for key in (*REASONING_KEYS, "cut_short") if sent.get(key)}
    try:
        if isinstance(content, list):
            if thoughts := [part for part in content if part.get("type") != "text"]:
                kept.setdefault("reasoning", _encodable(compact_json(thoughts)))
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        if made := sent.get("tool_calls"):
            kept["tool_calls"] = list(map(_read_call, made))
        return says(content) | cast(Message, kept)
    except (AttributeError, LookupError):
        raise TypeError("not an assistant's message") from None


def _read_call(call: Mapping[str, Any]) -> dict[str, Any]:
    function = call.get("function") or call
    arguments = function.get("arguments") or "{}"
    arguments = arguments if isinstance(arguments, str) else compact_json(arguments)
    # Gemini signs each call, and refuses a history without the signatures.
    signature = {key: call[key] for key in ("extra_content",) if key in call}
    return {
        "id": _encodable(str(call.get("id") or "")),
        "type": "function",
        "function": {
            "name": _encodable(function.get("name") or ""),
            "arguments": _encodable(arguments),
        },
        **signature,
    }


def sendable(messages: Sequence[Message]) -> list[Message]:
    """The chat, less whatever a server would refuse to take back."""
    sent = []
    for number, message in enumerate(messages):
        if message["role"] != "assistant":
            sent.append(message.copy())
        elif any(later["role"] == "tool" for later in messages[number + 1 : number + 2]):
            sent.append(message | {"tool_calls": list(map(_mended, message["tool_calls"]))})
        else:
            sent.append(says(message["content"] if message["content"].strip() else _SILENCE))
    return sent


def _mended(call: ToolCall) -> ToolCall:
    """A server parses earlier calls again, to fill in its chat template."""
    try:
        if isinstance(json.loads(call["function"]["arguments"]), dict):
            return call
    except (ValueError, RecursionError):
        pass
    return call | {"function": call["function"] | {"arguments": "{}"}}


def shown_text(message: Message) -> str:
    """For a person to read."""
    made = (call["function"] for call in message.get("tool_calls", ()))
    lines = [message["content"], *(f"{call['name']}({call['arguments']})" for call in made)]
    return "\n".join(filter(None, lines))


def _encodable(text: str) -> str:
    """Half a surrogate pair, which JSON can carry, could not be saved, sent or tokenised."""
    return text.encode(errors="replace").decode()
