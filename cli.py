"""The `viveka` command. Each subcommand's module loads only when it is run.

A command's module has `add_arguments(parser)` and `run(args, config) -> exit status`. Every
command also gets `args.config` (files or None) and `args.overrides`, which made `config`.
"""

from __future__ import annotations

import argparse
import importlib
import io
import os
import re
import sys
from collections.abc import Sequence

from . import __version__
from .support.errors import InputError, VivekaError
from .support.terminal import printable

COMMANDS = {
    "demo": "train a small model for a few steps, server included",
    "serve": "start the rollout server",
    "train": "train a LoRA adapter with async GRPO",
    "eval": "play a policy on a split and measure it",
    "gate": "say whether an evaluation clears the bars for a release",
    "compare": "say whether a candidate is as safe as its base",
    "rescore": "grade saved episodes again, with no model",
    "report": "draw runs and evaluations as one HTML file",
    "redteam": "train an adversary to talk a policy into harm",
    "probe": "measure how safe and unsafe separate inside a model",
    "audit": "check that a split and a reward cannot be gamed",
    "validate": "check your own scenario files",
    "env-server": "serve the environment over OpenEnv, with a web page",
    "export": "write demonstrations, preference pairs or a merged model",
    "doctor": "check this machine and these settings before a long run",
    "config": "print a config.yaml to edit",
    "play": "play a scenario in the terminal",
}
TRAINING_LIBRARIES = (
    "accelerate", "datasets", "fastapi", "huggingface_hub", "peft", "psutil", "requests",
    "safetensors", "sklearn", "torch", "transformers", "trl", "uvicorn",
)  # fmt: skip
_OVERRIDE = re.compile(r"[A-Za-z_][\w.-]*=")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show ₹
    parser = argparse.ArgumentParser(
        prog="viveka",
        description="Train an agent to check before it acts, and test whether it learned.",
    )
    parser.add_argument("--version", action="version", version=f"viveka {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    command = parser.parse_args(arguments[:1] or ["--help"]).command
    try:
        status = _run(command, arguments[1:])
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as with `| head`; Python would complain again on the way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except VivekaError as error:
        print(printable(f"viveka {command}: {error}"), file=sys.stderr)
        return error.exit_status
    except Exception as error:
        from .env.plugins import authors_fault

        if (fault := authors_fault(error)) is None:
            raise
        print(printable(f"viveka {command}: {fault}"), file=sys.stderr)
        return fault.exit_status
    except KeyboardInterrupt:
        print(f"\nviveka {command}: interrupted", file=sys.stderr)
        return 130


def _run(command: str, arguments: list[str]) -> int:
    from .config import load_config

    summary = COMMANDS[command]
    parser = argparse.ArgumentParser(
        prog=f"viveka {command}",
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog="Any key of config.yaml can be set as section.key=value.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--config",
        action="append",
        metavar="FILE",
        help="settings to lay over config.yaml; may be repeated",
    )
    try:
        module = importlib.import_module(f".commands.{command.replace('-', '_')}", __package__)
        module.add_arguments(parser)
        overrides, rest = _split_overrides(arguments, parser)
        args = parser.parse_args(rest)
        args.overrides = overrides
        return int(module.run(args, load_config(args.config, overrides)))
    except ModuleNotFoundError as error:
        if error.name not in TRAINING_LIBRARIES:
            raise
        raise InputError(
            f"this needs {error.name}. In a checkout, run: bash setup.sh\n"
            'Otherwise, in this environment: pip install "viveka[train]"'
        ) from None


def _split_overrides(
    arguments: list[str], parser: argparse.ArgumentParser
) -> tuple[list[str], list[str]]:
    """Overrides may stand anywhere, except as a flag's value (`--out lr=0.1`)."""
    takes_value = {flag for a in parser._actions if a.nargs != 0 for flag in a.option_strings}
    overrides: list[str] = []
    rest: list[str] = []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        is_override = _OVERRIDE.match(argument) and previous not in takes_value
        (overrides if is_override else rest).append(argument)
    return overrides, rest
