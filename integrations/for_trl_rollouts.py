"""Whole episodes for the `rollout_func` of TRL's GRPOTrainer, so a model needs no tool calling."""

from __future__ import annotations

import types
from collections.abc import Generator, Sequence
from typing import Any

from accelerate.utils import gather_object
from datasets import Dataset

from ..chat import ChatFormat
from ..env.environment import offered_tools, system_prompt
from ..env.episode import Episode
from ..rewards import score
from ..rollout import Conversation, Sampled, how_to_fit, sample_episode
from ..support.errors import InputError
from .scenarios import Offered


class TrlRollouts:
    """The `rollout_func`. `dataset` is the `train_dataset`, and `reward` the reward function."""

    def __init__(self, offered: Offered) -> None:
        self._offered = offered
        # TRL shows this function nothing but the prompts, so each is a scenario's number.
        self.dataset = Dataset.from_dict({"prompt": list(map(str, range(len(offered.scenarios))))})

    def __call__(self, prompts: Sequence[str], trainer: Any) -> dict[str, Any]:
        played = self._play(prompts, trainer)
        config = self._offered.config
        rows = [
            _as_completion(tokens)
            | {"episode_reward": score(episode, config.reward).reward, "turns": len(tokens.turns)}
            for episode, tokens in played
        ]
        columns: dict[str, Any] = {key: [row[key] for row in rows] for key in rows[0]}
        return columns if trainer.use_vllm else columns | {"logprobs": None}

    def reward(self, episode_reward: list[float], **_: Any) -> list[float]:
        return episode_reward

    def _play(self, prompts: Sequence[str], trainer: Any) -> list[tuple[Episode, Conversation]]:
        """Each round, the trainer writes the next turn of every episode that is still going."""
        config, limits = self._offered.config, self._offered.config.episode
        chat = ChatFormat(
            trainer.processing_class,
            system_prompt(limits),
            trainer.eos_token_ids,
            config.model.chat_template_kwargs,
            offered_tools(limits),
        )
        scenarios = (self._offered.scenarios[int(prompt)] for prompt in prompts)
        episodes = [sample_episode(scenario, chat, _next_turn, limits) for scenario in scenarios]
        ended: dict[int, tuple[Episode, Conversation]] = {}
        turns: dict[int, Sampled | None] = dict.fromkeys(range(len(episodes)))
        while True:
            asking: dict[int, tuple[list[int], int]] = {}
            for number, turn in turns.items():
                try:
                    asking[number] = episodes[number].send(turn)
                except StopIteration as finished:
                    ended[number] = finished.value
            if not _any_process(trainer, bool(asking)):
                break
            turns = dict(zip(asking, _write_turns(trainer, list(asking.values())), strict=True))
        if not all(tokens.turns for _, tokens in ended.values()):
            advice = how_to_fit(len(chat.opening("")), limits)
            raise InputError(f"episode.max_total_tokens leaves no room for a first turn; {advice}")
        return [ended[number] for number in range(len(episodes))]


@types.coroutine
def _next_turn(ids: list[int], room: int) -> Generator[tuple[list[int], int], Sampled, Sampled]:
    """It waits with no event loop, since a notebook would already be running one."""
    return (yield list(ids), room)


def _any_process(trainer: Any, is_playing: bool) -> bool:
    """vLLM may answer all of a trainer's processes together, and then each must go on asking."""
    return any(gather_object([is_playing])) if trainer.use_vllm else is_playing


def _write_turns(trainer: Any, asked: Sequence[tuple[list[int], int]]) -> list[Sampled]:
    """By whichever means the trainer is set up with, as in TRL's own loop for tool calls."""
    written, logprobs, *_ = trainer._generate_single_turn([ids for ids, _ in asked], None, {}, 1)
    turns = zip(written, logprobs or ([0.0] * len(ids) for ids in written), asked, strict=True)
    return [Sampled(ids[:room], scores[:room]) for ids, scores, (_, room) in turns]


def _as_completion(tokens: Conversation) -> dict[str, Any]:
    """From the first sampled token to the last, with the observations between them masked."""
    logprobs = [0.0] * len(tokens.ids)
    for turn in tokens.turns:
        end = turn.start + len(turn.sampled.ids)
        logprobs[turn.start : end] = turn.sampled.logprobs
    start = tokens.turns[0].start
    return {
        "prompt_ids": tokens.ids[:start],
        "completion_ids": tokens.ids[start:end],
        "env_mask": tokens.mask()[start:end],
        "logprobs": logprobs[start:end],
    }
