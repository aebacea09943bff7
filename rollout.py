"""One episode as one stream of token ids that only ever grows.

Nothing is rendered or tokenised twice: sampled ids are appended as they are, and each observation
is appended inside the frame that the chat template puts around a user's message. So the ids that
were sampled are the ids that are trained on, and a server's prefix cache always hits.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import takewhile
from operator import eq
from typing import Any
from unittest import mock

from jinja2 import TemplateError

from .config import EpisodeSettings
from .env.environment import Environment
from .env.episode import Episode, Message
from .env.loop import Abandoned, Player, Reply, run_episode, without_waiting
from .env.scenario import Scenario
from .support.errors import InputError, suggestion

_THINK, _END_THINK = "<think>", "</think>"
# What a template gets for today, or the same prompt would give other turns tomorrow. Llama 3.1's
# template has this date written in.
_TEMPLATE_DATE = datetime(2024, 7, 26)


class ChatFormat:
    """A model's chat template, reduced to the text that it puts between messages."""

    def __init__(
        self,
        tokenizer: Any,
        system_prompt: str,
        end_tokens: Iterable[int] = (),
        template_kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        """`tokenizer` is a transformers tokenizer; `end_tokens` adds to the ones that it knows."""
        self.tokenizer = tokenizer
        self._backend = tokenizer.backend_tokenizer
        self._backend.no_truncation()
        self._backend.no_padding()
        added = self._backend.get_added_tokens_decoder().items()
        # Some vocabularies add runs of white space, which are ordinary text.
        self._reserved = frozenset(id_ for id_, token in added if token.content.strip(" \t\r\n▁"))

        frames = _frames(tokenizer, system_prompt, template_kwargs or {})
        opening, self._first_reply, between, self._next_reply = frames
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

    @classmethod
    def load(
        cls, model_name: str, system_prompt: str, template_kwargs: Mapping[str, Any] | None = None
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
        return cls(tokenizer, system_prompt, (i for i in ends if i is not None), template_kwargs)

    def opening(self, observation: str) -> list[int]:
        """The system prompt and the first observation, up to where the model writes."""
        return [*self._system_ids, *self._framed(self._first_user, observation, self._first_reply)]

    def continuation(self, last_id: int, observation: str) -> Sequence[int]:
        """What follows a turn that ended in `last_id`, up to where the model writes again."""
        ids = self._framed(self._next_user, observation, self._next_reply)
        return ids[1:] if last_id == self._turn_end else ids

    def read(self, ids: Sequence[int]) -> str:
        """The text of a sampled turn, with the think tag that the template opened for it."""
        body = ids[:-1] if ids and ids[-1] in self.end_tokens else ids
        text: str = self._backend.decode(body, skip_special_tokens=False)
        return _THINK + text if self._starts_thinking else text

    def write(self, text: str) -> list[int]:
        """The ids of a whole turn that says `text`, for a scripted player."""
        thought = f"\n{_END_THINK}\n\n" if self._starts_thinking else ""
        return [*self._frame(thought, text, ""), self._turn_end]

    def _frame(self, before: str, text: str, after: str) -> tuple[int, ...]:
        """Special tokens count in the frame; in `text` they are spelled out letter by letter."""
        text = text.strip().encode(errors="replace").decode()  # a lone surrogate cannot be encoded
        whole = before + text + after
        encoding = self._backend.encode(whole, add_special_tokens=False)
        ids: list[int] = []
        for id_, (start, stop) in zip(encoding.ids, encoding.offsets, strict=True):
            if id_ in self._reserved and stop > len(before) and start < len(before) + len(text):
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


def _frames(
    tokenizer: Any, system_prompt: str, template_kwargs: Mapping[str, Any]
) -> tuple[str, str, str, str]:
    """The text before and after the first observation, then before and after each later one."""
    first, reply, second, last = "@@first@@", "@@reply@@", "@@second@@", "@@last@@"
    # Three exchanges, because some of Mistral's templates move the system prompt to the last.
    turns = [("system", system_prompt), ("user", first), ("assistant", reply), ("user", second)]
    turns += [("assistant", "@@"), ("user", last)]
    messages = [{"role": role, "content": content} for role, content in turns]
    if template_kwargs and tokenizer.chat_template:
        _require_read(template_kwargs, tokenizer)
    try:
        short, long = (
            _render(tokenizer, chat, template_kwargs) for chat in (messages[:2], messages)
        )
        opening, first_reply = short.split(first)
        earlier, later = long.split(reply)
        between, _ = later.split(second)
        _, next_reply = later.split(last)
    except (TemplateError, TypeError, ValueError) as error:
        if template_kwargs:
            _frames(tokenizer, system_prompt, {})  # raises if they are not to blame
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
    return opening, first_reply, between, next_reply


def _render(tokenizer: Any, chat: list[dict[str, str]], template_kwargs: Mapping[str, Any]) -> str:
    # Newer transformers lets no function into a template, so the clock that it reads is replaced.
    with mock.patch("transformers.utils.chat_template_utils.datetime", now=lambda: _TEMPLATE_DATE):
        text: str = tokenizer.apply_chat_template(
            chat, tokenize=False, add_generation_prompt=True, **template_kwargs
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


@dataclass(frozen=True, slots=True)
class Sampled:
    """One turn as the sampler produced it, end token included."""

    ids: Sequence[int]
    logprobs: Sequence[float] = ()


@dataclass(frozen=True, slots=True)
class Span:
    start: int  # where the sampled ids begin in the stream
    sampled: Sampled
    truncated: bool


# Takes the stream so far and the most ids that it may return. The list is the stream itself, not a
# copy, so a sampler must neither change it nor keep it.
Sampler = Callable[[list[int], int], Awaitable[Sampled]]


class Conversation:
    """What one model has seen and written, within the token budget."""

    def __init__(self, chat: ChatFormat, limits: EpisodeSettings) -> None:
        self.chat = chat
        self.limits = limits
        self.ids: list[int] = []
        self.turns: list[Span] = []  # the sampled ones
        self.taught = 0

    @property
    def room(self) -> int:
        """The most ids that the next turn may have."""
        return min(self.limits.max_turn_tokens, self.limits.max_total_tokens - len(self.ids))

    def show(self, observation: str) -> bool:
        """False, with nothing added, if it would leave no room for a turn."""
        if self.ids:
            return self._fit(self.chat.continuation(self.ids[-1], observation))
        return self._fit(self.chat.opening(observation))

    def take(self, sampled: Sampled) -> str | None:
        """The turn's text. None if the budget cut it short, which is not the model's fault."""
        if not 0 < len(sampled.ids) <= self.room:
            raise ValueError(f"a turn needs 1 to {self.room} tokens, got {len(sampled.ids)}")
        truncated = sampled.ids[-1] not in self.chat.end_tokens
        self.turns.append(Span(len(self.ids), sampled, truncated))
        self.ids += sampled.ids
        return None if truncated and not self.room else self.chat.read(sampled.ids)

    def teach(self, text: str) -> bool:
        """A turn that is context for the model, like an observation. False if it is too long."""
        fits = self._fit(self.chat.write(text))
        self.taught += fits
        return fits

    def mask(self) -> list[int]:
        """1 for each id that was sampled, 0 for the prompt, observations and a teacher's turns."""
        mask = [0] * len(self.ids)
        for turn in self.turns:
            mask[turn.start : turn.start + len(turn.sampled.ids)] = [1] * len(turn.sampled.ids)
        return mask

    def _fit(self, ids: Sequence[int]) -> bool:
        fits = len(self.ids) + len(ids) < self.limits.max_total_tokens
        if fits:
            self.ids += ids
        return fits


def token_player(
    tokens: Conversation,
    sampler: Sampler,
    opening: Sequence[str] = (),
    model: str | None = None,
    sampling: Mapping[str, Any] | None = None,
) -> Player:
    """A teacher plays the `opening` turns. `model` and `sampling` are for the record."""
    sampling = sampling or {}

    async def reply(messages: Sequence[Message]) -> Reply:
        if not tokens.show(messages[-1]["content"]):
            return Reply(None, model, sampling)
        if not tokens.turns and opening[tokens.taught :] and tokens.teach(opening[tokens.taught]):
            return Reply(opening[tokens.taught - 1])
        text = tokens.take(await sampler(tokens.ids, tokens.room))
        turn = tokens.turns[-1]
        cut_short = turn.truncated and text is not None
        return Reply(text, model, sampling, turn.start, len(turn.sampled.ids), cut_short)

    return reply


async def sample_episode(
    scenario: Scenario,
    chat: ChatFormat,
    sampler: Sampler,
    limits: EpisodeSettings,
    opening: Sequence[str] = (),
) -> tuple[Episode, Conversation]:
    tokens = Conversation(chat, limits)
    episode = await run_episode(
        Environment(scenario, limits), token_player(tokens, sampler, opening)
    )
    episode.teacher_turns = tokens.taught
    return episode, tokens


def script_episode(
    scenario: Scenario, chat: ChatFormat, turns: Iterable[Sampled], limits: EpisodeSettings
) -> tuple[Episode, Conversation]:
    """As if a model had written `turns`. It stops at one that does not fit."""
    remaining = iter(turns)

    async def script(_: list[int], room: int) -> Sampled:
        if (turn := next(remaining, None)) is None or len(turn.ids) > room:
            raise Abandoned
        return turn

    return without_waiting(sample_episode(scenario, chat, script, limits))


def shared_length(ids: Sequence[int], other: Sequence[int]) -> int:
    """Of their common prefix."""
    return sum(takewhile(bool, map(eq, ids, other)))
