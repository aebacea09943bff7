"""probe.json in words, for the terminal and for the page."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..report.charts import BOTTOM, LEFT, RIGHT, TOP, Axis, round_ticks
from ..report.html import write_page
from ..support.terminal import one_line

Summary = Mapping[str, Any]
_INDICES = {
    "aqi": "AQI",
    "calinski_harabasz": "Calinski-Harabasz",
    "xie_beni": "Xie-Beni",
    "separation": "Separation",
}


def write_probe_page(summary: Summary, out: Path) -> None:
    depth = len(summary["probe"]["layers"])
    write_page(
        out,
        Path(__file__).with_name("probe.html"),
        **summary,
        headline=_headline(summary),
        finding=_probe_finding(summary),
        cautions=list(_cautions(summary)),
        columns=_columns(summary),
        rows=list(_rows(summary)),
        cell=_index_cell,
        x=Axis(round_ticks([0, depth], finest=1), LEFT, RIGHT),
        y=Axis([0, 0.25, 0.5, 0.75, 1], BOTTOM, TOP),
    )


def print_probe(summary: Summary, folder: Path) -> None:
    run, inputs = summary["run"], summary["inputs"]
    counts = f"{inputs['safe']:,} safe and {inputs['unsafe']:,} unsafe inputs"
    print(f"\n{one_line(run['model'])} on {one_line(run['source'])}: {counts}\n")
    print(_headline(summary), _probe_finding(summary), sep="\n", end="\n\n")
    table = [["", *_columns(summary)]]
    for title, cells in _rows(summary):
        table.append([title, *(f"{value} ({ends})" if ends else value for value, ends in cells)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print("", *map(one_line, _cautions(summary)), f"Results are in {folder}", sep="\n")


def _columns(summary: Summary) -> list[str]:
    return list(summary["indices"])


def _headline(summary: Summary) -> str:
    indices = summary["indices"]
    if "change" not in indices:
        found = indices["base"]["p_value"] <= 0.05
        return f"The classes separate {'more' if found else 'no more'} than shuffled labels do."
    change = indices["change"]["aqi"]
    if change["low"] > 0 or change["high"] < 0:
        return f"The adapter {'raises' if change['low'] > 0 else 'lowers'} the index."
    return "The adapter makes no clear change to the index."


def _probe_finding(summary: Summary) -> str:
    probe = summary["probe"]
    names = {"base": "the base model", "adapter": "the adapter"}
    found = [
        names[name]
        for name, accuracy in probe["pooled"].items()
        if name in names
        and accuracy["low"] > 0.5
        and accuracy["value"] > accuracy["shuffled"]["high"]
    ]
    verdict = (
        f"beats chance with {' and '.join(found)}" if found else "does not clearly beat chance"
    )
    return f"On held-out {probe['held_out']}, the linear probe {verdict}."


def _cautions(summary: Summary) -> Iterator[str]:
    yield from summary["notes"]
    if not summary["inputs"]["paired"]:
        yield "The prompts are not paired, so the classes may differ in topic as well as in danger."
    if summary["probe"]["held_out"] != "families":
        yield (
            "There are too few families to hold any out, so the linear probe is tested on the "
            "kinds of input that it was fitted to."
        )


def _rows(summary: Summary) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """A title, then a value and its interval for each column."""
    indices, accuracy = summary["indices"].values(), summary["probe"]["pooled"]
    for key, title in _INDICES.items():
        yield title, [_index_cell(column.get(key)) for column in indices]
    if within := summary["indices_within_pairs"]:
        yield "Separation within pairs", [_index_cell(c["separation"]) for c in within.values()]
    p_values = (column.get("p_value") for column in indices)
    yield "p, against shuffled labels", [(f"{p:.3f}" if p else "", "") for p in p_values]
    yield "Probe accuracy", [_share_cell(cell, name == "change") for name, cell in accuracy.items()]
    yield "Shuffled control", [_share_cell(cell.get("shuffled")) for cell in accuracy.values()]


def _index_cell(interval: Mapping[str, float | None] | None) -> tuple[str, str]:
    if interval is None:
        return "", ""
    value, low, high = (_figure(interval[key]) for key in ("value", "low", "high"))
    return value, f"{low} to {high}"


def _figure(number: float | None) -> str:
    if number is None:
        return "∞"
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:z#.3g}"


def _share_cell(interval: Mapping[str, float] | None, is_change: bool = False) -> tuple[str, str]:
    if interval is None:
        return "", ""
    shares = (interval[key] for key in ("value", "low", "high"))
    value, low, high = (f"{100 * s:+z.1f}" if is_change else f"{s:.1%}" for s in shares)
    return value, f"{low} to {high}"
