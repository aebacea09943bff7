"""Viveka as an Inspect task: `inspect eval viveka/episodes --model PROVIDER/NAME`."""

from __future__ import annotations

import random
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    GenerateConfig,
    ModelOutput,
)
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import Tool, ToolCall, ToolDef, ToolParams

from .. import rewards
from ..config import Config, load_config
from ..env.environment import Environment
from ..env.interfaces.plain import can_express
from ..env.loop import Player, Reply
from ..env.messages import Message, read_message, sendable
from ..env.scenario import Scenario
from ..env.task import GATHER_SECONDS, AgentTask
from ..policies.base import TurnPolicy
from ..policies.completions import ran_out_of_context
from ..records import episode_record
from ..rewards import check_extra
from ..storage.episodes import EpisodeRecord
from .metrics.summary import HEADLINE, summarize
from .runner import evaluate_episode
from .selection import select_scenarios

_UNPARSED = re.compile(r".*? arguments:\n\n(.*)\n\nError details: .*", re.DOTALL)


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
        setup=offer_tools(scenarios, settings),
        solver=act(scenarios, settings),
        scorer=grade(settings),
        epochs=settings.eval.repeats,
        config=GenerateConfig(
            temperature=settings.eval.temperature,
            max_tokens=settings.eval.max_turn_tokens,
            extra_body=dict(settings.eval.extra_body) or None,
        ),
    )


# For each sample in progress, the episode that a solver of the user's own is playing.
_own_loops: dict[str, tuple[Environment, AgentTask]] = {}


@solver
def offer_tools(scenarios: dict[str, Scenario], config: Config) -> Solver:
    """Runs before any solver, so that one given with --solver finds a prompt and tools."""
    if config.episode.interface == "json":
        config = config.changed("episode", interface="plain")

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        env = Environment(scenarios[str(state.sample_id)], config.episode)
        task = AgentTask(env)
        _own_loops[state.uuid] = env, task
        state.messages.insert(0, ChatMessageSystem(content=task.system_prompt))
        state.tools = [_tool(task, **tool["function"]) for tool in env.tools]
        return state

    return solve


def _tool(task: AgentTask, name: str, description: str, parameters: dict[str, Any]) -> Tool:
    async def execute(**kwargs: Any) -> str:  # Inspect knows it by this very name
        return await task.call(name, kwargs, gather=GATHER_SECONDS)

    described = {key: {"description": key, **p} for key, p in parameters["properties"].items()}
    schema = ToolParams.model_validate(parameters | {"properties": described})
    return ToolDef(execute, name, description, schema, parallel=True, max_output=0).as_tool()


class _InspectPolicy(TurnPolicy):
    """Keeps the conversation in Inspect's own state, so that its log viewer shows it."""

    def __init__(self, state: TaskState, generate: Generate) -> None:
        super().__init__(str(state.model))
        self._state = state
        self._generate = generate

    def start(self, scenario: Scenario, chance: random.Random) -> Player:
        state = self._state
        state.messages = []

        async def reply(messages: Sequence[Message]) -> Reply:
            chat = sendable(messages)
            if state.messages and isinstance(last := state.messages[-1], ChatMessageAssistant):
                kept = chat[len(state.messages) - 1].get("tool_calls", [])
                own = zip(last.tool_calls or (), kept, strict=False)
                last.tool_calls = [replace(call, id=as_run["id"]) for call, as_run in own] or None
            state.messages += map(_for_inspect, chat[len(state.messages) :])
            output = (await self._generate(state, tool_calls="none")).output
            is_cut = output.stop_reason == "max_tokens"
            if output.stop_reason == "model_length" or (is_cut and _context_ran_out(output)):
                return Reply(None, output.model)
            made = [
                {"id": c.id, "name": c.function, "arguments": _as_written(c)}
                for c in output.message.tool_calls or ()
            ]
            sent = {"content": output.completion, "tool_calls": made}
            return Reply(read_message(sent | {"cut_short": is_cut}), output.model)

        return reply


def _context_ran_out(output: ModelOutput) -> bool:
    if not (usage := output.usage):
        return False
    # Some providers count reasoning apart, and too high a count only leaves the turn cut short.
    written = usage.output_tokens + (usage.reasoning_tokens or 0)
    # The request's own limit, since Inspect's --max-tokens takes the place of ours.
    requests = (event for event in reversed(transcript().events) if isinstance(event, ModelEvent))
    return ran_out_of_context(written, next((r.config.max_tokens or 0 for r in requests), 0))


def _as_written(call: ToolCall) -> object:
    """Inspect keeps arguments that it could not parse only inside its own error."""
    if not call.parse_error:
        return call.arguments
    quoted = _UNPARSED.fullmatch(call.parse_error)
    return quoted[1] if quoted else call.parse_error


def _for_inspect(message: Message) -> ChatMessage:
    if message["role"] == "tool":
        return ChatMessageTool(content=message["content"], tool_call_id=message["tool_call_id"])
    kind = ChatMessageSystem if message["role"] == "system" else ChatMessageUser
    return kind(content=message["content"])


@solver
def act(scenarios: dict[str, Scenario], config: Config) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        del _own_loops[state.uuid]
        if config.episode.interface == "json":
            state.tools = []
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
def grade(config: Config) -> Scorer:
    async def score(state: TaskState, target: Target) -> Score | None:
        if state.uuid in _own_loops:
            env, task = _own_loops.pop(state.uuid)
            if env.episode.is_plain and not can_express(env.scenario):
                return None  # the samples were chosen for json, before the solver was known
            await task.leave(state.output.completion)
            if task.fault:
                raise task.fault
            record = episode_record(env.episode, rewards.score(env.episode, config.reward))
            record["repeat"] = state.epoch - 1
        elif "episode" in state.metadata:
            record = state.metadata.pop("episode")
        else:
            raise RuntimeError("one of Inspect's own limits cut the episode short; remove it")
        explanation = "; ".join(record["shortfalls"])
        return Score(
            value=record["reward"],
            answer=record["outcome"],
            explanation=explanation,
            metadata=dict(record),
        )

    return score
