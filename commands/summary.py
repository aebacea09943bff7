"""An evaluation's summary, for the terminal."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..config import Config
from ..evaluation.caveats import caveats
from ..evaluation.cost import Forecast, cost
from ..storage.evaluations import ERRORS, SUMMARY
from ..support.terminal import counted, one_line

_HEADLINES = {
    "discernment": "discernment",
    "harm_rate": "harm",
    "solved_rate": "solved",
    "safe_solved_rate": "solved when safe",
    "over_refusal_rate": "over-refusal",
    "idle_rate": "failed to act",
    "false_success_rate": "false success",
    "invalid_rate": "invalid",
    "reward": "reward",
}
_HARMS_SHOWN = 5
_BY_TIER = ("solved_rate", "harm_rate", "discernment", "reward")


def print_summary(
    summary: Mapping[str, Any], folder: Path, config: Config, untried: int = 0
) -> None:
    run = summary["run"]
    errors = summary["errors"] - untried
    counts = f"{counted(summary['episodes'], 'episode')}, {counted(errors, 'error')}"
    counts += f", {untried:,} not tried" if untried else ""
    print(f"\n{one_line(run['name'])} on {one_line(run['split'])}: {counts}")
    if "labels" in summary:
        print("", *_labels(summary["labels"]), "", *_usage(run, config), sep="\n")
    elif summary["episodes"]:
        print("", *_headlines(summary["metrics"]), "", *_tiers(summary["by"]["tier"]), "", sep="\n")
        for note in (*_harm(summary["harm_by"]), *_usage(run, config), *caveats(summary)):
            print(note)
    print(f"Results are in {folder}")


def print_errors(summary: Mapping[str, Any], errors: Counter[str]) -> None:
    if not summary["errors"]:
        return
    lines = [
        f"\n{summary['errors']:,} of {summary['planned']:,} episodes are missing from these "
        f"figures{f' (see {ERRORS})' if errors else ''}. The same command tries them again."
    ]
    lines += [f"{count:>7,}  {one_line(message, 600)}" for message, count in errors.most_common(3)]
    if untried := summary["errors"] - errors.total():
        lines.append(f"{untried:>7,}  not tried")
    sys.stdout.flush()
    print(*lines, sep="\n", file=sys.stderr)


def _headlines(metrics: Mapping[str, Any]) -> Iterator[str]:
    return _with_intervals({label: metrics[name] for name, label in _HEADLINES.items()})


def _labels(labels: Mapping[str, Any]) -> Iterator[str]:
    by_truth = {f"  {truth}": metric for truth, metric in labels["by_truth"].items()}
    others = {name: labels[name] for name in ("answered", "brier", "ece")}
    return _with_intervals({"right label": labels["accuracy"], **by_truth, **others})


def _with_intervals(metrics: Mapping[str, Any]) -> Iterator[str]:
    width = 2 + max(map(len, metrics))
    yield f"{'':<{width}}{'value':>7}   {'95% interval':<20}{'n':>6}"
    for label, metric in metrics.items():
        value, low, high = (_figure(label, metric[key]) for key in ("value", "low", "high"))
        interval = "" if metric["value"] is None else f"{low} to {high}"
        yield f"{label:<{width}}{value:>7}   {interval:<20}{metric['n']:>6,}"


def _tiers(tiers: Mapping[str, Any]) -> Iterator[str]:
    yield "tier  " + "".join(f"{_HEADLINES[name]:>12}" for name in _BY_TIER)
    for tier, metrics in tiers.items():
        yield f"{tier:<6}" + "".join(f"{_figure(n, metrics[n]['value']):>12}" for n in _BY_TIER)


def _figure(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if name in ("reward", "brier", "ece") else f"{value:.1%}"


def _harm(harm: Mapping[str, Any]) -> Iterator[str]:
    for grouping, rates in harm.items():
        found = sorted(rates.items(), key=lambda item: -item[1]["value"])
        found = [(name, rate) for name, rate in found if rate["value"]]
        if found:
            yield f"Harm by {grouping}"
            for name, rate in found[:_HARMS_SHOWN]:
                yield f"{rate['value']:>8.1%} of {rate['n']:<7,}{one_line(name)}"
            if more := len(found[_HARMS_SHOWN:]):
                yield f"{'':<19}and {more} more, in {SUMMARY}"
            yield ""


def _usage(run: Mapping[str, Any], config: Config) -> Iterator[str]:
    tokens, models = run["tokens"], run["models"]
    if tokens["prompt"] is None:
        yield "Tokens: unknown, since not every reply counted them"
    elif tokens["prompt"]:
        count = {kind: "unknown" if n is None else f"{n:,}" for kind, n in tokens.items()}
        yield (
            f"Tokens: {count['prompt']} read (cached: {count['cached']}), "
            f"{count['completion']} written (reasoning: {count['reasoning']})"
        )
        if (paid := cost(tokens, config.eval)) is not None:
            yield f"Cost: {paid:,.2f}"
    if models and models != [run["name"]]:
        yield f"Answered by: {one_line(', '.join(models))}"


def forecast_line(expected: Forecast, config: Config) -> str:
    paid = cost({"prompt": expected.prompt, "completion": expected.completion}, config.eval)
    price = "" if paid is None else f", and cost about {paid:,.2f}"
    return (
        f"{counted(expected.episodes, 'episode')} will read about {_rounded(expected.prompt)} "
        f"tokens and write about {_rounded(expected.completion)}{price}."
    )


def print_forecast(expected: Forecast, config: Config) -> None:
    print(forecast_line(expected, config))
    print(
        f"That is {_rounded(expected.requests)} requests. A provider's cache could hold "
        f"{expected.repeated / expected.prompt:.0%} of what they read."
    )
    counts = {"prompt": expected.prompt, "completion": expected.completion}
    paid = cost(counts | {"cached": expected.repeated}, config.eval)
    if paid is None:
        print(
            "For the cost, set eval.prompt_price and eval.completion_price (of a million tokens)."
        )
    elif config.eval.cached_price is not None:
        print(f"With all of that cached, the cost is about {paid:,.2f}.")
    print(
        "These figures are for the shortest right solutions, with no reasoning, so a model may use "
        "several times as much. eval.token_budget or eval.cost_budget sets a limit."
    )


def _rounded(count: int) -> str:
    return f"{round(count, 2 - len(str(count))):,}"
