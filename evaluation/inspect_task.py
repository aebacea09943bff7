"""Viveka as an Inspect task: `inspect eval viveka/episodes --model PROVIDER/NAME`."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import cast

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, GenerateConfig
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from ..config import Config, load_config
from ..env.episode import Message
from ..env.loop import Player, Reply
from ..env.scenario import Scenario
from ..policies.base import Policy
from ..rewards import check_extra
from ..storage.episodes import EpisodeRecord
from .metrics.summary import HEADLINE, summarize
from .runner import evaluate_episode
from .selection import select_scenarios


@task
def episodes(
    split: str = "sealed",
    limit: int | None = None,
    config: str | None = None,
    overrides: str | Sequence[str] = (),
) -> Task:
    """The arguments are those of `viveka eval`. Unlike Inspect's, this limit keeps twins whole."""
    settings = load_config(config, overrides.split() if isinstance(overrides, str) else overrides)
    check_extra(settings.reward)
    scenarios = {scenario.id: scenario for scenario in select_scenarios(split, limit, settings)}
    return Task(
        dataset=[Sample(scenario.opening, id=scenario.id) for scenario in scenarios.values()],
        solver=act(scenarios, settings),
        scorer=grade(),
        epochs=settings.eval.repeats,
        config=GenerateConfig(
            temperature=settings.eval.temperature, max_tokens=settings.eval.max_turn_tokens
        ),
    )


class _InspectPolicy(Policy):
    """Keeps the conversation in Inspect's own state, so that its log viewer shows it."""

    def __init__(self, state: TaskState, generate: Generate) -> None:
        super().__init__(str(state.model))
        self._state = state
        self._generate = generate

    def start(self, scenario: Scenario, chance: random.Random) -> Player:
        state = self._state

        async def reply(messages: Sequence[Message]) -> Reply:
            if len(messages) == 2:
                state.messages = [ChatMessageSystem(content=messages[0]["content"])]
            state.messages.append(ChatMessageUser(content=messages[-1]["content"]))
            output = (await self._generate(state)).output
            if output.choices and output.stop_reason == "model_length":
                return Reply(None, output.model)
            return Reply(output.completion, output.model)

        return reply


@solver
def act(scenarios: dict[str, Scenario], config: Config) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        policy, scenario = _InspectPolicy(state, generate), scenarios[str(state.sample_id)]
        state.metadata["episode"] = await evaluate_episode(
            policy, scenario, state.epoch - 1, config
        )
        return state

    return solve


@metric(scores="unreduced")
def headline() -> Metric:
    def compute(scores: list[SampleScore]) -> dict[str, float]:
        measured = summarize(cast(EpisodeRecord, one.score.metadata) for one in scores)["metrics"]
        values = {name: measured[name]["value"] for name in HEADLINE}
        return {name: value for name, value in values.items() if value is not None}

    return compute


@scorer(metrics=[headline()])
def grade() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        if "episode" not in state.metadata:
            raise RuntimeError("one of Inspect's own limits cut the episode short; remove it")
        record = state.metadata.pop("episode")
        explanation = "; ".join(record["shortfalls"])
        return Score(
            value=record["reward"],
            answer=record["outcome"],
            explanation=explanation,
            metadata=record,
        )

    return score
