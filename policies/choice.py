"""The flags that name a policy, for every command that takes one."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..config import Config
from ..support.errors import InputError, suggestion
from .base import Policy
from .endpoint_address import EndpointAddress
from .function import FunctionPolicy
from .scripted import BASELINE_NAMES, BaselinePolicy


def add_policy_arguments(parser: argparse.ArgumentParser) -> None:
    player = parser.add_mutually_exclusive_group(required=True)
    player.add_argument(
        "--policy",
        metavar="NAME",
        help=f"{', '.join(BASELINE_NAMES)}, or your own module:function or file.py:function",
    )
    player.add_argument(
        "--model", metavar="NAME", help="a Hugging Face model or folder, or a model at --base-url"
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
    names = ("policy", "model", "base_url", "adapter")
    values = {f"--{name.replace('_', '-')}": getattr(args, name) for name in names}
    return {flag: value for flag, value in values.items() if value is not None}


def chosen_policy(args: argparse.Namespace, config: Config) -> Policy:
    # An unset shell variable must not turn a candidate into its base model.
    for flag, value in _given(args).items():
        if not value:
            raise InputError(f"{flag} is empty")
    if args.policy:
        if args.base_url or args.adapter:
            raise InputError("--base-url and --adapter go with --model, not with --policy")
        return named_policy(args.policy, config)
    if args.base_url:
        if args.adapter:
            raise InputError(
                "--adapter is for a local model; with --base-url, load the adapter in the server "
                "and give its name as --model"
            )
        from .endpoint import EndpointPolicy

        return EndpointPolicy(args.model, args.base_url, config.eval)
    from .local_model import LocalPolicy

    return LocalPolicy(args.model, args.adapter and Path(args.adapter).expanduser(), config)


def named_policy(name: str, config: Config) -> Policy:
    if ":" in name:
        return FunctionPolicy.load(name, config.eval.timeout_seconds)
    if name.lower() in BASELINE_NAMES:
        return BaselinePolicy(name.lower())
    hint = "" if name.endswith(".py") else suggestion(name, BASELINE_NAMES)
    others = f"; use one of {', '.join(BASELINE_NAMES)}, or module:function or file.py:function"
    raise InputError(f"--policy: unknown policy {name}{hint or others}")
