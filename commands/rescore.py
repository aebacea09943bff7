"""`viveka rescore`: grade saved episodes again, with no model."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..config import Config
from ..evaluation.rescore import ORIGINAL, rescore
from ..report import write_report
from ..storage.evaluations import (
    REPORT,
)
from ..support.terminal import printable
from .summary import print_summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the --out folder of `viveka eval`")


def run(args: argparse.Namespace, config: Config) -> int:
    folder = Path(args.folder).expanduser()
    may_drop_extra = any(text.lower().startswith("reward.extra=") for text in args.overrides)
    summary, changes = rescore(
        folder, config, may_drop_extra, lambda draft: write_report([draft], draft / REPORT)
    )
    print_summary(summary, folder, config)
    print(printable("\n".join(changes)), f"The first grading is kept in {folder / ORIGINAL}")
    return 0
