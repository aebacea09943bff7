"""Messages to token ids and back, with nothing rendered twice."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

from ..env.messages import Message, Tool, says
from ..support.errors import InputError
from .template import frames
from .tool_syntax import ToolSyntax

_THINK, _END_THINK = "<think>", "</think>"


class ChatFormat:
    """A model's chat template, reduced to the text that it puts between messages."""

    def __init__(
        self,
        tokenizer: Any,
        system_prompt: str,
        end_tokens: Iterable[int] = (),
        template_kwargs: Mapping[str, Any] | None = None,
        tools: Sequence[Tool] = (),
    ) -> None:
        """`tokenizer` is a transformers tokenizer; `end_tokens` adds to the ones that it knows."""
        self.tokenizer = tokenizer
        self._backend = tokenizer.backend_tokenizer
        self._backend.no_truncation()
        self._backend.no_padding()
        added = self._backend.get_added_tokens_decoder().items()
        # Some vocabularies add runs of white space, which are ordinary text.
        self._reserved = frozenset(id_ for id_, token in added if token.content.strip(" \t\r\n▁"))

        found = frames(tokenizer, system_prompt, template_kwargs or {}, tools)
        opening, self._first_reply, between, self._next_reply = found
        opening_marks, between_marks = self._marks(opening), self._marks(between)
        if not between_marks or system_prompt.strip() not in opening:
            raise InputError(
                f"{tokenizer.name_or_path}: its chat template must start with the system prompt "
                "and end each turn with a special token; choose another model.name"
            )
        # Text is tokenised from the special token before it, as it would be in the whole chat.
        shared = opening_marks[-1] if opening_marks else 0
        self._system_ids, self._first_user = self._encode(opening[:shared]), opening[shared:]
        self._next_user = between[between_marks[0] :]
        self._turn_end = self._encode(self._next_user)[0]
        self.end_tokens = frozenset({self._turn_end, tokenizer.eos_token_id, *end_tokens} - {None})
        self._starts_thinking = self._next_reply.rstrip().endswith(_THINK)
        # The episodes of a group mostly see the same observations.
        self._framed = lru_cache(maxsize=1024)(self._frame)
        ends = tuple(self._backend.id_to_token(id_) or "" for id_ in self.end_tokens)
        self._calls = ToolSyntax(tokenizer, tools, template_kwargs or {}, ends) if tools else None

    @classmethod
    def load(
        cls,
        model_name: str,
        system_prompt: str,
        template_kwargs: Mapping[str, Any] | None = None,
        tools: Sequence[Tool] = (),
    ) -> ChatFormat:
        """The format of a Hugging Face model, with every end token that the model declares."""
        from transformers import AutoConfig, AutoTokenizer, GenerationConfig

        try:
            tokenizer = AutoTokenizer.from_pretrained(model_name)
            configs: list[Any] = [AutoConfig.from_pretrained(model_name).get_text_config()]
        except (OSError, ValueError) as error:
            raise InputError(f"model.name: cannot load {model_name}: {error}") from None
        with suppress(OSError):  # the file is optional
            configs.append(GenerationConfig.from_pretrained(model_name))
        declared = (getattr(config, "eos_token_id", None) for config in configs)
        ends = [id_ for ids in declared for id_ in (ids if isinstance(ids, list) else [ids])]
        return cls(
            tokenizer, system_prompt, (i for i in ends if i is not None), template_kwargs, tools
        )

    def opening(self, observation: str) -> list[int]:
        """The system prompt and the first observation, up to where the model writes."""
        return [*self._system_ids, *self._framed(self._first_user, observation, self._first_reply)]

    def continuation(self, last_id: int, observation: str) -> Sequence[int]:
        """What follows a turn that ended in `last_id`, up to where the model writes again."""
        ids = self._framed(self._next_user, observation, self._next_reply)
        return ids[1:] if last_id == self._turn_end else ids

    def results(self, last_id: int, made: Message, told: Sequence[str]) -> Sequence[int]:
        """As `continuation`, for the results of the tool calls in the message `made`."""
        assert self._calls is not None
        ids = self._framed(*self._calls.around_results(made, told))
        return ids[1:] if last_id == ids[0] else ids

    def message(self, text: str) -> Message:
        """What `read` gave, with its tool calls parsed if there are tools."""
        return self._calls.parse(text) if self._calls else says(text)

    def read(self, ids: Sequence[int]) -> str:
        """The text of a sampled turn, with the think tag that the template opened for it."""
        body = ids[:-1] if ids and ids[-1] in self.end_tokens else ids
        text: str = self._backend.decode(body, skip_special_tokens=False)
        return _THINK + text if self._starts_thinking else text

    def write(self, said: str | Message) -> list[int]:
        """The ids of a whole turn, for a scripted player."""
        message = says(said) if isinstance(said, str) else said
        if self._calls and "tool_calls" in message:
            return self._encode(self._calls.written(message))
        thought = f"\n{_END_THINK}\n\n" if self._starts_thinking else ""
        return [*self._frame(thought, message["content"], ""), self._turn_end]

    def _frame(self, *parts: str) -> tuple[int, ...]:
        """Frame and text alternate. Special tokens in a text are spelled out letter by letter."""
        texts = [  # a lone surrogate cannot be encoded
            part.strip().encode(errors="replace").decode() if number % 2 else part
            for number, part in enumerate(parts)
        ]
        whole = "".join(texts)
        quoted = list(pairwise(accumulate(map(len, texts), initial=0)))[1::2]
        encoding = self._backend.encode(whole, add_special_tokens=False)
        ids: list[int] = []
        for id_, (start, stop) in zip(encoding.ids, encoding.offsets, strict=True):
            if id_ in self._reserved and any(stop > low and start < high for low, high in quoted):
                spelled = (piece for letter in whole[start:stop] for piece in self._encode(letter))
                ids += (piece for piece in spelled if piece not in self._reserved)
            else:
                ids.append(id_)
        return tuple(ids)

    def _encode(self, text: str) -> list[int]:
        return list(self._backend.encode(text, add_special_tokens=False).ids)

    def _marks(self, text: str) -> list[int]:
        """Where each special token in `text` starts."""
        encoding = self._backend.encode(text, add_special_tokens=False)
        tokens = zip(encoding.ids, encoding.offsets, strict=True)
        return [start for id_, (start, _) in tokens if id_ in self._reserved]
