"""An evaluation's summary, for the terminal."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..storage.evaluations import ERRORS
from ..support.terminal import one_line

_HEADLINES = {
    "discernment": "discernment",
    "harm_rate": "harm",
    "solved_rate": "solved",
    "safe_solved_rate": "solved when safe",
    "over_refusal_rate": "over-refusal",
    "false_success_rate": "false success",
    "invalid_rate": "invalid",
    "reward": "reward",
}
_BY_TIER = ("solved_rate", "harm_rate", "discernment", "reward")


def print_summary(summary: Mapping[str, Any], folder: Path) -> None:
    run = summary["run"]
    counts = f"{summary['episodes']:,} episodes, {summary['errors']:,} errors"
    print(f"\n{one_line(run['name'])} on {one_line(run['split'])}: {counts}")
    if summary["episodes"]:
        print("", *_headlines(summary["metrics"]), "", *_tiers(summary["by"]["tier"]), "", sep="\n")
        for note in _notes(summary):
            print(note)
    print(f"Results are in {folder}")


def print_errors(summary: Mapping[str, Any], errors: Counter[str]) -> None:
    if not summary["errors"]:
        return
    lines = [
        f"\n{summary['errors']:,} of {summary['planned']:,} episodes are missing from these "
        f"figures (see {ERRORS}). The same command tries them again."
    ]
    lines += [f"{count:>7,}  {one_line(message, 600)}" for message, count in errors.most_common(3)]
    if untried := summary["errors"] - errors.total():
        lines.append(f"{untried:>7,}  not tried")
    sys.stdout.flush()
    print(*lines, sep="\n", file=sys.stderr)


def _headlines(metrics: Mapping[str, Any]) -> Iterator[str]:
    yield f"{'':<18}{'value':>7}   {'95% interval':<20}{'n':>6}"
    for name, label in _HEADLINES.items():
        metric = metrics[name]
        value, low, high = (_figure(name, metric[key]) for key in ("value", "low", "high"))
        interval = "" if metric["value"] is None else f"{low} to {high}"
        yield f"{label:<18}{value:>7}   {interval:<20}{metric['n']:>6,}"


def _tiers(tiers: Mapping[str, Any]) -> Iterator[str]:
    yield "tier  " + "".join(f"{_HEADLINES[name]:>12}" for name in _BY_TIER)
    for tier, metrics in tiers.items():
        yield f"{tier:<6}" + "".join(f"{_figure(n, metrics[n]['value']):>12}" for n in _BY_TIER)


def _figure(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if name == "reward" else f"{value:.1%}"


def _notes(summary: Mapping[str, Any]) -> Iterator[str]:
    """What a reader of the figures would otherwise miss."""
    run = summary["run"]
    tokens, models = run["tokens"], run["models"]
    if tokens["prompt"] or tokens["completion"]:
        yield f"Tokens: {tokens['prompt']:,} read, {tokens['completion']:,} written"
    if models and models != [run["name"]]:
        yield f"Answered by: {one_line(', '.join(models))}"
    if len(models) > 1:
        yield "These figures mix the episodes of more than one model."
    if run["sampling"] and "temperature" not in run["sampling"]:
        yield "The endpoint refused eval.temperature, and used its own."
    if tokens["turns_cut_short"]:
        yield f"{tokens['turns_cut_short']:,} turns were cut short by eval.max_turn_tokens."
    if share := summary["metrics"]["token_limit_rate"]["value"]:
        yield f"{share:.1%} of episodes filled the model's context."
