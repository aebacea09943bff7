"""`viveka report`: draw training runs and evaluations as one HTML file."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..config import Config
from ..report.page import write_report
from ..storage.evaluations import REPORT
from ..support.errors import InputError
from ..support.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders",
        nargs="+",
        type=Path,
        metavar="DIR",
        help="a training run or an evaluation; the first evaluation is the gate's base",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        help=f"default: DIR/{REPORT} for one folder, ./{REPORT} for several",
    )


def run(args: argparse.Namespace, config: Config) -> int:
    folders = [folder.expanduser() for folder in args.folders]
    out = args.out or (folders[0] / REPORT if len(folders) == 1 else Path(REPORT))
    # This also keeps a slip of the shell's completion from replacing a run's data.
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: give a file whose name ends in .html")
    write_report(folders, out.expanduser(), config)
    print(printable(f"Wrote {out}"))
    return 0
