"""Whether two evaluations can be compared, and reading one for the gate."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...storage.evaluations import EPISODES, SUMMARY, summarised_episodes
from ...support.differences import differences
from ..metrics.table import Table, tabulate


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


def read_table(folder: Path, summary: Mapping[str, Any]) -> Table:
    return tabulate(summarised_episodes(folder, summary), str(folder / EPISODES))
