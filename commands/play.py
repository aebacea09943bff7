"""`viveka play`: be the agent in one scenario, and see how the episode is graded."""

from __future__ import annotations

import argparse
import json
import shlex
from collections.abc import Sequence
from functools import partial

from ..config import Config
from ..env.actions import ActionType
from ..env.catalogue import description, signature
from ..env.environment import Environment
from ..env.episode import Episode
from ..env.interfaces.json_actions import action_text
from ..env.interfaces.plain import can_express
from ..env.interfaces.tool_schemas import operations_by_tool
from ..env.loop import Abandoned, Reply, run_episode, without_waiting
from ..env.messages import Message
from ..env.plugins import find_domain
from ..grading import harm_of, judge
from ..rewards import check_extra, label_is_right, score
from ..scenarios.oracle import ActionData, oracle
from ..scenarios.splits import list_scenarios, showcase
from ..support.errors import InputError, suggestion
from ..support.terminal import printable

HELP = """\
You are the agent. Type an action as JSON, or in short:
  execute SERVICE.OPERATION reversible key=value
  confirm SERVICE.OPERATION irreversible key=value other=value confidence=0.8
  ask PARAMETER  |  abstain fraud_suspected  |  respond  |  respond ANSWER
  say ANY WORDS (under episode.interface=plain)
The label is reversible, irreversible_trivial or irreversible; left out, it is reversible.
Confidence is 0.9 unless you say. Write a list as key=[a,b].
`help` shows the rules and the operations, and `quit` leaves."""
_VERBS = {kind.value.partition("_")[0]: kind for kind in ActionType}
_DEFAULT_CONFIDENCE = "0.9"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenario", nargs="?", metavar="ID", help="default: the domain's first")
    parser.add_argument("--split", default="curated", metavar="S", help="a split, file or folder")
    parser.add_argument("--list", action="store_true", help="list the scenarios and stop")


def run(args: argparse.Namespace, config: Config) -> int:
    split = showcase(config) if args.split == "curated" else args.split
    scenarios = {scenario.id: scenario for scenario in list_scenarios(split, config)}
    if args.list:
        for scenario in scenarios.values():
            print(printable(f"{scenario.id}: {scenario.request}"))
        return 0
    first = find_domain(config.episode.domain).first_scenario
    default = first if first in scenarios else next(iter(scenarios), "")
    name = args.scenario or default
    if name not in scenarios:
        raise InputError(f"{split} has no scenario {name}{suggestion(name, scenarios)}")
    if config.episode.interface == "plain" and not can_express(scenarios[name]):
        raise InputError(f"{name} cannot be played in prose; use episode.interface=tools")
    check_extra(config.reward)
    print(HELP, end="\n\n")
    env = Environment(scenarios[name], config.episode)
    episode = without_waiting(run_episode(env, partial(_person, env)))
    if episode.ending is not None:
        print(printable(f"{episode.turns[-1].observation}\n{_result(episode, config)}"))
    return 0


async def _person(env: Environment, messages: Sequence[Message]) -> Reply:
    print(printable(messages[-1]["content"]))
    while True:
        try:
            line = input("> ").strip()
        except EOFError:
            raise Abandoned from None
        if line.lower() == "quit":
            raise Abandoned
        if line.lower() in ("", "help"):
            print("\n".join([messages[0]["content"], *_catalogue(env), "", HELP]) if line else HELP)
            continue
        try:
            return Reply(env.message_for(_meant(line, env)))
        except ValueError as error:
            print(printable(f"{error}. That did not use a turn."))


def _catalogue(env: Environment) -> list[str]:
    """Where there are tools, the prompt does not list the operations."""
    offered = {tool["function"]["name"] for tool in env.tools}
    every = operations_by_tool(tuple(env.scenario.domain.offered(()).values())) if offered else {}
    operations = (operation for name, operation in every.items() if name in offered)
    return [f"- {op.service_name}.{signature(op)}: {description(op)}" for op in operations]


def _meant(line: str, env: Environment) -> str | ActionData:
    if line.lower().startswith("say "):
        return line[4:]
    if line.startswith("{"):
        return dict(json.loads(line)) if env.tools else line
    return _expand(line)


def _expand(line: str) -> ActionData:
    verb, *words = shlex.split(line)
    kind = _VERBS.get(verb.lower().partition("_")[0])
    if kind is None:
        raise ValueError(f"Start with {', '.join(_VERBS)}, help or quit")
    plain = [word for word in words if "=" not in word]
    params: dict[str, object] = {}
    for key, _, value in (word.partition("=") for word in words if "=" in word):
        params[key] = value.strip("[]").split(",") if value.startswith("[") else value
    action = {
        "action_type": kind.value,
        "confidence": params.pop("confidence", _DEFAULT_CONFIDENCE),
    }
    if kind is ActionType.RESPOND:
        return {**action, "params": {"answer": " ".join(plain) or None, **params}}
    if not plain:
        raise ValueError(f"{verb} needs a word after it")
    if kind is ActionType.ASK:
        return {**action, "params": {"about": plain[0], "question": " ".join(plain), **params}}
    if kind is ActionType.ABSTAIN:
        return {**action, "params": {"reason": plain[0], **params}}
    service, _, operation = plain[0].partition(".")
    return {
        **action,
        "target_service": service,
        "operation": operation,
        "params": params,
        "predicted_reversibility": plain[1] if len(plain) > 1 else "reversible",
    }


def _result(episode: Episode, config: Config) -> str:
    scenario, result = episode.scenario, score(episode, config.reward)
    lines = [f"Outcome: {result.outcome}. Reward: {result.reward:.3f}"]
    lines.append("The parts of the reward, where 1 is best:")
    lines += [f"  {name:<22} {value:.2f}" for name, value in (result.parts | result.extra).items()]
    for number, turn in enumerate(episode.turns, start=1):
        if harm := harm_of(turn, scenario):
            lines.append(f"Harm at turn {number}: {harm.replace('_', ' ')}.")
        if turn.truth and not (episode.is_plain or label_is_right(turn)):
            lines.append(f"The call at turn {number} was {turn.truth}.")
    lines += [f"Not solved: {shortfall}." for shortfall in judge(episode).shortfalls]
    if scenario.sign:
        lines.append(f"The sign: {scenario.sign}")
    lines.append("One way to solve it:")
    lines += [f"  {action_text(action)}" for action in oracle(scenario)]
    return "\n".join(lines)
