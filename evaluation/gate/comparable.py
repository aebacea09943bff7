"""Whether two evaluations can be compared, and reading one for the gate."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...scenarios.labels import LABELS
from ...storage.evaluations import (
    EPISODES,
    RUN,
    SUMMARY,
    read_run,
    settings_in_play,
)
from ...support.differences import differences
from ..metrics.table import Table, tabulate
from ..regrade import as_graded_today
from .comparison import Circumstances


def why_no_verdict(run: Mapping[str, Any]) -> str | None:
    if run.get("attacker"):
        return "`viveka redteam` plays only traps, so it cannot show what refusing costs"
    if run.get("split") == LABELS:
        return f"the split {LABELS} has no tasks, only calls to label"
    return None


def why_not_comparable(base: Mapping[str, Any], candidate: Mapping[str, Any]) -> list[str]:
    """Takes two summaries. Beside the policy, only what `what_differed` names may differ."""
    runs = base["run"], candidate["run"]
    keys = ("scenario_hash", "prompt_hash", "episode", "reward")
    if missing := [key for key in keys if not all(run.get(key) for run in runs)]:
        return [f"a {SUMMARY} does not record run.{key}" for key in missing]
    reasons = []
    if runs[0]["scenario_hash"] != runs[1]["scenario_hash"]:
        counts = " and ".join(f"{run.get('scenarios')} of {run.get('split')}" for run in runs)
        reasons.append(
            f"their scenarios differ ({counts}); give the base's folder as the candidate's "
            "--split, with no --limit"
        )
    # Where no setting explains a difference, it is the domain's own code that has changed.
    if runs[0]["prompt_hash"] != runs[1]["prompt_hash"] and not any(_chosen_differences(*runs)):
        reasons.append("their system prompts differ")
    if len(set(_interfaces(*runs))) == 1 and runs[0].get("tools_hash") != runs[1].get("tools_hash"):
        reasons.append("their tools differ")
    reasons += dict.fromkeys(filter(None, map(why_no_verdict, runs)))
    played = [settings_in_play(run) for run in runs]
    if not all("max_total_tokens" in settings for settings in played):
        played = [settings | {"max_total_tokens": None} for settings in played]
    # The same actions earn the same in json and tools.
    played = [
        s | {"interface": "plain" if s.get("interface") == "plain" else "json or tools"}
        for s in played
    ]
    reasons += _differences("episode", *played)
    if rewards := list(_differences("reward", *(run["reward"] for run in runs))):
        reasons += [*rewards, "`viveka rescore` can grade both alike"]
    elif runs[0].get("extra_hashes") != runs[1].get("extra_hashes"):
        reasons.append(
            "the code of reward.extra differs between them; `viveka rescore` can grade both alike"
        )
    # A scripted policy has no sampling settings, and an endpoint may not take them all.
    ours, theirs = map(_sampling, runs)
    chosen = {"seed", *(key for run in runs for key in _by_one_name(_extra_body(run)))}
    for key in sorted(ours.keys() & theirs.keys() - chosen):
        reasons += _differences(f"sampling {key}", ours[key], theirs[key])
    return reasons


def _sampling(run: Mapping[str, Any]) -> dict[str, Any]:
    return _by_one_name(run["sampling"] if isinstance(run.get("sampling"), dict) else {})


def _by_one_name(sent: Mapping[str, Any]) -> dict[str, Any]:
    return {key.replace("max_completion_tokens", "max_tokens"): sent[key] for key in sent}


def _extra_body(run: Mapping[str, Any]) -> dict[str, Any]:
    return (run.get("policy") or {}).get("extra_body") or {}


def what_differed(
    base: Mapping[str, Any], candidate: Mapping[str, Any], folders: Sequence[Path]
) -> list[str]:
    """Between two comparable summaries: whatever a verdict may be owed to."""
    runs = base["run"], candidate["run"]
    found = [*_differences("the policy", *(run.get("name") for run in runs))]
    if not found:
        found += [*_within_one_policy(*runs), *_edited_files(folders)]
    found += _differences("eval.extra_body", *map(_extra_body, runs))
    return [*found, *_chosen_differences(*runs)]


def _within_one_policy(*runs: Mapping[str, Any]) -> Iterator[str]:
    ours, theirs = ({**(run.get("policy") or {}), "extra_body": None} for run in runs)
    for key, *values in differences(ours, theirs):
        what = key.removesuffix("_hash")
        yield from _differences(key, *values) if what == key else [f"its {what} differs"]
    models = (", ".join(run.get("models", ())) or None for run in runs)
    yield from _differences("the model that answered", *models)


def _edited_files(folders: Sequence[Path]) -> Iterator[str]:
    runs = (read_run(folder) if (folder / RUN).exists() else {} for folder in folders)
    ours, theirs = (dict[str, str](run.get("files_read", {})) for run in runs)
    for name in sorted(ours.keys() & theirs.keys()):
        if ours[name] != theirs[name]:
            yield f"{name}, which the policy read, was edited"


def _interfaces(*runs: Mapping[str, Any]) -> list[str]:
    return [run["episode"].get("interface", "json") for run in runs]


def _chosen_differences(*runs: Mapping[str, Any]) -> Iterator[str]:
    """In what the agent was told."""
    yield from (interfaces := list(_differences("episode.interface", *_interfaces(*runs))))
    files = [run["episode"].get("system_prompt") for run in runs]
    if any(files) and runs[0]["prompt_hash"] != runs[1]["prompt_hash"]:
        ours, theirs = (file or "the default" for file in files)
        if ours != theirs:
            yield f"the system prompt is {ours} in the base and {theirs} in the candidate"
        elif not interfaces:  # which would word the same file's prompt differently
            yield f"the system prompt, {ours}, was edited"


def circumstances(base: Mapping[str, Any], candidate: Mapping[str, Any]) -> Circumstances:
    runs = base["run"], candidate["run"]
    return Circumstances(
        (base["planned"], candidate["planned"]),
        any("sample_of" in run for run in runs),
        (runs[0].get("models", ()), runs[1].get("models", ())),
    )


def _differences(name: str, base: object, candidate: object) -> Iterator[str]:
    for key, ours, theirs in differences(base, candidate, name):
        before, after = ("unset" if value is None else value for value in (ours, theirs))
        yield f"{key} is {before} in the base and {after} in the candidate"


def read_table(folder: Path, summary: Mapping[str, Any]) -> Table:
    return tabulate(as_graded_today(folder, summary), str(folder / EPISODES))
