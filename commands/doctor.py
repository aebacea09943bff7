"""`viveka doctor`: what would stop a long run, found before it starts."""

from __future__ import annotations

import argparse
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial

from ..config import Config, as_arguments
from ..doctor import installation
from ..doctor.findings import INSTALL, Finding, Status, examined
from ..doctor.gpu_checks import run_gpu_checks
from ..doctor.printing import as_json, as_markdown
from ..support.errors import InputError

_ANOTHER_MODEL = "docs/setup.md lists what can be trained. A gated model needs HF_TOKEN"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--gpu", action="store_true", help="run the numerical checks, on models of their own"
    )
    parser.add_argument(
        "--tiny", action="store_true", help="with --gpu: use a tiny model, which a CPU can run"
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(args: argparse.Namespace, config: Config) -> int:
    if args.tiny and not args.gpu:
        raise InputError("--tiny goes with --gpu")
    hint = as_arguments(args.config, args.overrides)
    with redirect_stdout(sys.stderr):  # whatever a library prints must not spoil the JSON
        findings = dict(run_gpu_checks(args.tiny) if args.gpu else _before_a_run(config, hint))
    print((as_json if args.json else as_markdown)(installation.versions(), findings))
    return int(any(finding.status is Status.FAILED for finding in findings.values()))


def _before_a_run(config: Config, hint: str) -> Iterator[tuple[str, Finding]]:
    yield "versions", examined(partial(installation.examine_versions, config), INSTALL)
    yield "driver", examined(partial(installation.examine_driver, config))
    yield "compiler", examined(installation.examine_compiler)
    yield "model", (model := _with_torch("model", config, advice=_ANOTHER_MODEL))
    for name in ("template", "disk", "trainer memory", "server memory"):
        if model.status is Status.FAILED:
            yield name, Finding(Status.SKIPPED, "it needs the model")
        else:
            yield name, _with_torch(name, config)
    yield "server", _with_torch("server", config, hint)


def _with_torch(name: str, *arguments: object, advice: str = "") -> Finding:
    """Imports inside the examination, so that a broken library is a finding too."""
    if missing := installation.missing_libraries():
        return Finding(Status.SKIPPED, f"it needs {missing[0]}")
    function = f"viveka.doctor.readiness:examine_{name.replace(' ', '_')}"
    return examined(lambda: pkgutil.resolve_name(function)(*arguments), advice)
