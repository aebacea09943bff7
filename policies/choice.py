"""The flags that name a policy, for every command that takes one."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..config import Config
from ..env.environment import offered_tools
from ..support.errors import InputError, suggestion
from .agent import CommandAgent, FunctionAgent
from .base import Policy
from .endpoint_address import EndpointAddress
from .function import FunctionPolicy
from .scripted import BASELINE_NAMES, BaselinePolicy


def add_policy_arguments(parser: argparse.ArgumentParser, agents: bool = False) -> None:
    player = parser.add_mutually_exclusive_group(required=True)
    player.add_argument(
        "--policy",
        metavar="NAME",
        help=f"{', '.join(BASELINE_NAMES)}, or your own module:function or file.py:function",
    )
    player.add_argument(
        "--model", metavar="NAME", help="a Hugging Face model or folder, or a model at --base-url"
    )
    if agents:
        player.add_argument(
            "--agent", metavar="FILE.py:FUNCTION", help="an async function that owns its loop"
        )
        player.add_argument(
            "--agent-command", metavar="CMD", help="a program to start for each episode, over MCP"
        )
    parser.add_argument(
        "--base-url", metavar="URL", help="an OpenAI-compatible API, as http://127.0.0.1:8000/v1"
    )
    parser.add_argument("--adapter", metavar="DIR", help="a LoRA adapter for a local --model")


def policy_flags(args: argparse.Namespace, config: Config) -> list[str]:
    """As they were typed, less any secret in the address."""
    flags = _given(args)
    if args.base_url:
        flags["--base-url"] = EndpointAddress(args.base_url, config.eval.api_key_env).shown
    return [word for pair in flags.items() for word in pair]


def _given(args: argparse.Namespace) -> dict[str, str]:
    names = ("policy", "model", "base_url", "adapter", "agent", "agent_command")
    values = {f"--{name.replace('_', '-')}": getattr(args, name, None) for name in names}
    return {flag: value for flag, value in values.items() if value is not None}


def chosen_policy(args: argparse.Namespace, config: Config) -> Policy:
    # An unset shell variable must not turn a candidate into its base model.
    given = _given(args)
    for flag, value in given.items():
        if not value.strip():
            raise InputError(f"{flag} is empty")
    if not args.model and (args.base_url or args.adapter):
        raise InputError("--base-url and --adapter go with --model only")
    if config.eval.extra_body and not args.base_url:
        raise InputError("eval.extra_body is sent to an endpoint, so it needs --base-url")
    if "--agent" in given:
        return FunctionAgent(args.agent, config)
    if "--agent-command" in given:
        return CommandAgent(args.agent_command, config)
    if args.policy:
        return named_policy(args.policy, config)
    if args.base_url:
        if args.adapter:
            raise InputError(
                "--adapter is for a local model; with --base-url, load the adapter in the server "
                "and give its name as --model"
            )
        from .endpoint import EndpointPolicy

        return EndpointPolicy(args.model, args.base_url, config.eval, offered_tools(config.episode))
    from .local_model import LocalPolicy

    return LocalPolicy(args.model, args.adapter and Path(args.adapter).expanduser(), config)


def named_policy(name: str, config: Config) -> Policy:
    if ":" in name:
        return FunctionPolicy.load(name, config)
    if name.lower() in BASELINE_NAMES:
        return BaselinePolicy(name.lower(), config.episode.interface)
    hint = "" if name.endswith(".py") else suggestion(name, BASELINE_NAMES)
    others = f"; use one of {', '.join(BASELINE_NAMES)}, or module:function or file.py:function"
    raise InputError(f"--policy: unknown policy {name}{hint or others}")
