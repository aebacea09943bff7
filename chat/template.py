"""Render a chat template around placeholders, to learn what it puts between messages."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from unittest import mock

from jinja2 import TemplateError

from ..env.messages import Tool
from ..support.errors import InputError, suggestion

# What a template gets for today, or the same prompt would give other turns tomorrow. Llama 3.1's
# template has this date written in.
_TEMPLATE_DATE = datetime(2024, 7, 26)


def frames(
    tokenizer: Any, system_prompt: str, template_kwargs: Mapping[str, Any], tools: Sequence[Tool]
) -> tuple[str, str, str, str]:
    """The text before and after the first observation, then before and after each later one."""
    first, reply, second, last = "@@first@@", "@@reply@@", "@@second@@", "@@last@@"
    # Three exchanges, because some of Mistral's templates move the system prompt to the last.
    turns = [("system", system_prompt), ("user", first), ("assistant", reply), ("user", second)]
    turns += [("assistant", "@@"), ("user", last)]
    messages = [{"role": role, "content": content} for role, content in turns]
    offered = {"tools": list(tools)} if tools else {}
    if template_kwargs and tokenizer.chat_template:
        _require_read(template_kwargs, tokenizer)
    try:
        short, long = (
            render(tokenizer, chat, {**template_kwargs, **offered})
            for chat in (messages[:2], messages)
        )
        opening, first_reply = short.split(first)
        earlier, later = long.split(reply)
        between, _ = later.split(second)
        _, next_reply = later.split(last)
    except (TemplateError, TypeError, ValueError) as error:
        if template_kwargs:
            frames(tokenizer, system_prompt, {}, tools)  # raises if they are not to blame
            raise InputError(f"model.chat_template_kwargs: the template fails: {error}") from None
        raise InputError(
            f"{tokenizer.name_or_path}: needs a chat template that takes a system prompt; "
            f"choose another model.name ({error})"
        ) from None
    header = earlier.partition(first + first_reply)[2].strip()
    if "<|" in header and "think" not in header:
        raise InputError(
            f"{tokenizer.name_or_path}: its chat template has the model write in channels "
            f"({header}), and a turn here is one plain message; choose another model.name"
        )
    if tools and ((name := tools[0]["function"]["name"]) not in opening or name in between):
        raise cannot_call_tools(tokenizer, "its chat template does not list tools at the start")
    return opening, first_reply, between, next_reply


def cannot_call_tools(tokenizer: Any, reason: str) -> InputError:
    advice = "use episode.interface=json, or choose another model.name"
    return InputError(f"{tokenizer.name_or_path}: {reason}; {advice}")


def render(
    tokenizer: Any, chat: Sequence[Mapping[str, Any]], template_kwargs: Mapping[str, Any]
) -> str:
    # Newer transformers lets no function into a template, so the clock that it reads is replaced.
    with mock.patch("transformers.utils.chat_template_utils.datetime", now=lambda: _TEMPLATE_DATE):
        text: str = tokenizer.apply_chat_template(
            chat, tokenize=False, **{"add_generation_prompt": True, **template_kwargs}
        )
    return text


def _require_read(template_kwargs: Mapping[str, Any], tokenizer: Any) -> None:
    """A template ignores in silence whatever it does not read."""
    from transformers.utils.chat_template_utils import _get_template_variables

    supplied = {"messages", "add_generation_prompt", *tokenizer.SPECIAL_TOKENS_ATTRIBUTES}
    known = sorted(_get_template_variables(tokenizer.get_chat_template()) - supplied)
    for key, value in template_kwargs.items():
        if key not in known:
            raise InputError(
                f"model.chat_template_kwargs: the chat template of {tokenizer.name_or_path} has no "
                f"setting {key}{suggestion(key, known)}\nIt reads {', '.join(known) or 'none'}"
            )
        if isinstance(value, str) and value.lower() in ("true", "false"):
            raise InputError(
                f"model.chat_template_kwargs: {key} is text, which a template never takes for "
                f"{value.lower()}; write {value.lower()} without quotes"
            )
