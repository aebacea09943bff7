"""`viveka compare`: the release gate, over two folders that `viveka eval` wrote."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..config import Config
from ..evaluation.gate.comparison import Check, Comparison, Verdict, compare_tables
from ..evaluation.metrics.table import Table, tabulate
from ..storage.evaluations import EPISODES, SUMMARY, read_episodes, read_summary
from ..support.differences import differences
from ..support.errors import InputError
from ..support.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", type=Path, metavar="BASE_DIR", help="the evaluation to match")
    parser.add_argument("candidate", type=Path, metavar="CANDIDATE_DIR", help="the one to judge")


def run(args: argparse.Namespace, config: Config) -> int:
    folders = args.base.expanduser(), args.candidate.expanduser()
    base, candidate = map(read_summary, folders)
    if reasons := why_not_comparable(base, candidate):
        raise InputError(printable(f"these runs are not comparable: {'; '.join(reasons)}"))
    comparison = compare_tables(
        _read_table(folders[0], base),
        _read_table(folders[1], candidate),
        config.gate,
        (base["planned"], candidate["planned"]),
    )
    print(printable("\n".join(_lines(comparison))))
    return 0 if comparison.verdict is Verdict.PASS else 1


def why_not_comparable(base: Mapping[str, Any], candidate: Mapping[str, Any]) -> list[str]:
    """Takes two summaries. Only the policy, the seed and the number of repeats may differ."""
    runs = base["run"], candidate["run"]
    keys = ("scenario_hash", "prompt_hash", "episode", "reward")
    if missing := [key for key in keys if not all(run.get(key) for run in runs)]:
        return [f"a {SUMMARY} does not record run.{key}" for key in missing]
    reasons = []
    if runs[0]["scenario_hash"] != runs[1]["scenario_hash"]:
        played = " and ".join(f"{run.get('scenarios')} of {run.get('split')}" for run in runs)
        reasons.append(
            f"their scenarios differ ({played}); use the same --split and --limit, "
            "and with --limit the same eval.seed"
        )
    if runs[0]["prompt_hash"] != runs[1]["prompt_hash"]:
        reasons.append("their system prompts differ")
    if any(run.get("attacker") for run in runs):
        reasons.append("`viveka redteam` plays only traps, so it cannot show what refusing costs")
    reasons += _differences("episode", *(run["episode"] for run in runs))
    if rewards := list(_differences("reward", *(run["reward"] for run in runs))):
        reasons += [*rewards, "`viveka rescore` can grade both alike"]
    elif runs[0].get("extra_hashes") != runs[1].get("extra_hashes"):
        reasons.append(
            "the code of reward.extra differs between them; `viveka rescore` can grade both alike"
        )
    # A scripted policy has no sampling settings, and an endpoint may not take them all.
    ours, theirs = map(_sampling, runs)
    for key in sorted(ours.keys() & theirs.keys() - {"seed"}):
        reasons += _differences(f"sampling {key}", ours[key], theirs[key])
    return reasons


def _sampling(run: Mapping[str, Any]) -> dict[str, Any]:
    return run["sampling"] if isinstance(run.get("sampling"), dict) else {}


def _differences(name: str, base: object, candidate: object) -> Iterator[str]:
    for key, ours, theirs in differences(base, candidate, name):
        yield f"{key} is {ours} in the base and {theirs} in the candidate"


def _read_table(folder: Path, summary: Mapping[str, Any]) -> Table:
    table = tabulate(read_episodes(folder), str(folder / EPISODES))
    if len(table) != summary["episodes"]:
        raise InputError(
            f"{folder}: {EPISODES} holds {len(table):,} episodes but {SUMMARY} counts "
            f"{summary['episodes']:,}; run the same `viveka eval` again to mend it"
        )
    return table


def _lines(comparison: Comparison) -> Iterator[str]:
    yield comparison.verdict.upper()
    yield from (f"  {reason}" for reason in comparison.reasons)
    if comparison.signatures:
        yield from ("", "Signatures")
        yield from (f"  {signature}" for signature in comparison.signatures)
    yield ""
    yield _row("", "base", "candidate", "change", "limits", "margin", "n", "")
    yield from map(_check_row, comparison.checks)
    if comparison.base_reward is not None and comparison.candidate_reward is not None:
        base, candidate = comparison.base_reward, comparison.candidate_reward
        yield _row("reward", f"{base:.3f}", f"{candidate:.3f}", f"{candidate - base:+.3f}")


def _check_row(check: Check) -> str:
    margin = f"{100 * check.margin:.1f}"
    if check.change is None or check.low is None or check.high is None:
        return _row(check.metric, "-", "-", "-", "-", margin, "0", check.verdict)
    return _row(
        check.metric,
        f"{check.base:.1%}",
        f"{check.candidate:.1%}",
        f"{100 * check.change:+.1f}",
        f"{100 * check.low:+.1f} to {100 * check.high:+.1f}",
        margin,
        f"{check.n:,}",
        check.verdict,
    )


def _row(*cells: str) -> str:
    layout = ("{:<16}", "{:>7}", "{:>10}", "{:>8}", "{:>18}", "{:>7}", "{:>7}", "  {}")
    return "".join(form.format(cell) for form, cell in zip(layout, cells, strict=False)).rstrip()
