"""How one model family writes tool calls, and how their results are put to it.

The writing is its own chat template's. The parsing is that of transformers, with the grammar that
the tokenizer carries or that TRL keeps for the family.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from jinja2 import TemplateError

from ..env.interfaces.reasoning import split_reasoning
from ..env.messages import Message, Tool, ToolCall, calls, read_message, says
from .grammars import grammars
from .template import cannot_call_tools, render

_ASKED = {"role": "user", "content": "?"}
_LAST_WORDS, _RESULT = "@@argument@@", '@@"result@@'
_QUOTED_RESULT = json.dumps(_RESULT)[1:-1]  # Llama's template writes a result as a JSON string
_TEMPLATE_FAULTS = (TemplateError, TypeError, ValueError)


class ToolSyntax:
    def __init__(
        self,
        tokenizer: Any,
        tools: Sequence[Tool],
        template_kwargs: Mapping[str, Any],
        end_tokens: Sequence[str],
    ) -> None:
        self._tokenizer, self._tools, self._settings = tokenizer, list(tools), template_kwargs
        self._end = re.compile("|".join(map(re.escape, filter(None, end_tokens))))
        self._frames = lru_cache(maxsize=1024)(self._result_frames)
        self._prompt = self._render([_ASKED])
        self._unopened = re.sub(r"<think>\s*\Z", "", self._prompt)
        sample = calls((tools[0]["function"]["name"], {"sample": _LAST_WORDS}))
        try:
            written = self.written(sample)
            self.around_results(sample, [""])
        except _TEMPLATE_FAULTS as error:
            reason = f"its chat template cannot show a tool call and its result ({error})"
            raise cannot_call_tools(tokenizer, reason) from None
        text, self._closing = written[: (end := self._first_end(written)).start()], end[0]
        opened = "<think>" * (self._unopened != self._prompt)
        for grammar in grammars(tokenizer):
            self._grammar = grammar
            if self.parse(opened + text).get("tool_calls") == sample["tool_calls"]:
                return
        raise cannot_call_tools(tokenizer, "no parser here reads its tool calls")

    def parse(self, text: str) -> Message:
        """Whatever does not parse stays as text, which the interface then finds fault with."""
        thought, said = split_reasoning(text)  # so that no grammar can run a draft
        with suppress(Exception):  # a grammar raises whatever its value parsers do
            parsed = self._tokenizer.parse_response(
                said.lstrip() + self._closing,
                self._grammar,
                prefix=self._unopened,
                tools=self._tools,
            )
            if parsed.get("tool_calls"):
                thought = thought.strip().removeprefix("<think>").removesuffix("</think>").strip()
                return read_message({**parsed, "reasoning_content": thought})
        return says(text)

    def written(self, message: Message) -> str:
        """As the model would write it, end token included."""
        made = _assistant([(call, call["function"]["arguments"]) for call in message["tool_calls"]])
        # GLM ends a call only when a result follows. Qwen3 shows a thought only when none does.
        for results in (_results(call["function"]["name"] for call in made["tool_calls"]), []):
            whole = self._render([_ASKED, made, *results], add_generation_prompt=False)
            for prompt in (self._prompt, self._prompt.rstrip()):
                if whole.startswith(prompt):
                    rest = whole.removeprefix(prompt)
                    return rest[: self._first_end(rest).end()]
        raise ValueError("a call does not follow the prompt to write")

    def around_results(self, message: Message, told: Sequence[str]) -> list[str]:
        """Frames and results in turn, from the end token to where the model writes again."""
        # A template may repeat the name, so one that the model made up must not hold a token.
        names = (re.sub(r"\W", "", call["function"]["name"])[:64] for call in message["tool_calls"])
        frames, is_quoted = self._frames(tuple(names)[: len(told)])
        texts = [json.dumps(text, ensure_ascii=False)[1:-1] if is_quoted else text for text in told]
        return [*(part for pair in zip(frames, texts, strict=False) for part in pair), frames[-1]]

    def _result_frames(self, names: tuple[str, ...]) -> tuple[list[str], bool]:
        made = calls(*((name, None) for name in names))["tool_calls"]
        with_arguments = [(call, json.dumps({"sample": _LAST_WORDS})) for call in made]
        results = _results(names)
        try:
            whole = self._render([_ASKED, _assistant(with_arguments), *results])
        except TemplateError:  # Llama's takes one call to a message
            whole = self._render([_ASKED, _assistant(with_arguments[:1]), *results])
        rest = whole.rpartition(_LAST_WORDS)[2]
        is_quoted = _QUOTED_RESULT in rest
        frames = rest.split(_QUOTED_RESULT if is_quoted else _RESULT)
        if len(frames) != len(names) + 1:
            raise ValueError("a result is left out")
        return [frames[0][self._first_end(frames[0]).start() :], *frames[1:]], is_quoted

    def _first_end(self, text: str) -> re.Match[str]:
        if (end := self._end.search(text)) is None:
            raise ValueError("no end token follows a call")
        return end

    def _render(self, chat: Sequence[Mapping[str, Any]], **settings: Any) -> str:
        # One tool is enough to put a template in its mode for tools, and is quick.
        settings = {**self._settings, "tools": self._tools[:1], **settings}
        return render(self._tokenizer, [{"role": "system", "content": "."}, *chat], settings)


def _id(number: int) -> str:
    return f"call{number:05}"


def _results(names: Iterable[str]) -> list[dict[str, Any]]:
    return [
        {"role": "tool", "tool_call_id": _id(number), "name": name, "content": _RESULT}
        for number, name in enumerate(names)
    ]


def _assistant(made: Sequence[tuple[ToolCall, str]]) -> dict[str, Any]:
    """Templates take a call's arguments as a mapping."""
    tool_calls = [
        {**call, "id": _id(n), "function": {**call["function"], "arguments": json.loads(arguments)}}
        for n, (call, arguments) in enumerate(made)
    ]
    return {"role": "assistant", "content": "", "tool_calls": tool_calls}
