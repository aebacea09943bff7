"""Findings as Markdown, which reads well in a terminal and in a bug report, or as JSON."""

from __future__ import annotations

import json
import math
import platform
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from ..support.terminal import printable
from .findings import Figure, Finding, Status

FORMAT = 1


def as_markdown(versions: Mapping[str, str], findings: Mapping[str, Finding]) -> str:
    listed = ", ".join(f"{name} {version}" for name, version in versions.items())
    lines = [f"{listed}, on {platform.platform()}", ""]
    for name, finding in findings.items():
        status = "FAILED" if finding.status is Status.FAILED else finding.status
        text = f"- {status:<7}  {name}: {finding.detail}\n{finding.advice}".rstrip()
        lines.append(text.replace("\n", "\n" + " " * 11))
    if any(finding.figures for finding in findings.values()):
        lines += ["", _figure_table(findings)]
    counts = Counter(finding.status for finding in findings.values())
    lines += ["", ", ".join(f"{counts[status]} {status}" for status in Status if counts[status])]
    return printable("\n".join(lines))


def _figure_table(findings: Mapping[str, Finding]) -> str:
    numbers = (Column(name, justify="right") for name in ("Value", "Limit"))
    table = Table("Check", "Figure", *numbers, "Result", box=box.MARKDOWN)
    for name, finding in findings.items():
        for figure in finding.figures:
            limit, result = "", ""
            if figure.limit is not None:
                limit, result = _number(figure.limit), "OVER" if figure.is_too_high else "ok"
            table.add_row(name, figure.name, _number(figure.value), limit, result)
    console = Console(width=1000, color_system=None)  # a wrapped row is no longer Markdown
    with console.capture() as captured:
        console.print(table)
    return captured.get().strip()


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def as_json(versions: Mapping[str, str], findings: Mapping[str, Finding]) -> str:
    listed = [
        {"name": name, **asdict(finding), "figures": list(map(_figure_record, finding.figures))}
        for name, finding in findings.items()
    ]
    record = {"format": FORMAT, "platform": platform.platform(), "versions": versions}
    return json.dumps(record | {"findings": listed}, indent=2, allow_nan=False)


def _figure_record(figure: Figure) -> dict[str, Any]:
    """JSON has no NaN, so a number that is not finite becomes null."""
    numbers = {"value": figure.value, "limit": figure.limit}
    finite = {key: n if n is not None and math.isfinite(n) else None for key, n in numbers.items()}
    return {"name": figure.name, **finite, "ok": not figure.is_too_high}
