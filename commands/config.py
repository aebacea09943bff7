"""`viveka config`: the settings as a file to edit, for an install with no checkout."""

from __future__ import annotations

import argparse

from ..config import DEFAULTS_FILE, Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Print the commented defaults or, given --config or overrides, the settings that result."
    )


def run(args: argparse.Namespace, config: Config) -> int:
    changed = args.config or args.overrides
    print(config.to_yaml() if changed else DEFAULTS_FILE.read_text(encoding="utf-8"), end="")
    return 0
