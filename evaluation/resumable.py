"""One evaluation in one folder: begun, resumed after any stop, and summed up."""

from __future__ import annotations

import hashlib
import json
import os
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import Any

from .. import __version__
from ..config import Config, RewardSettings
from ..env.environment import offered_tools, system_prompt
from ..env.loop import TOKEN_KINDS
from ..env.messages import Tool
from ..env.plugins import find_domain
from ..env.scenario import Scenario
from ..grading import REVISION
from ..policies.base import Policy
from ..rewards import extra_hashes
from ..scenarios.labels import LABELS
from ..storage.episodes import EpisodeRecord
from ..storage.evaluations import (
    EPISODES,
    ERRORS,
    REPORT,
    RUN,
    SCENARIOS,
    SUMMARY,
    LostEpisode,
    read_episodes,
    read_run,
    settings_in_play,
)
from ..storage.files import append_lines, json_line, mend_last_line, replacing, write_json
from ..storage.json_files import FORMAT, read_json_lines
from ..storage.runs import PROMPT, TOOLS
from ..storage.scenarios import SavedScenarios, write_scenarios
from ..support.differences import differences
from ..support.errors import InputError
from ..support.progress import showing
from .cost import Budget
from .metrics.labels import summarize_labels
from .metrics.summary import summarize
from .progress import Progress
from .runner import EvaluateOne, evaluate_episode, run_episodes


class Evaluation:
    """The caller holds the folder's lock."""

    def __init__(
        self,
        folder: Path,
        policy: Policy,
        split: str,
        scenarios: Iterable[Scenario],
        config: Config,
        attacker: Mapping[str, Any] | None = None,
        selection: Mapping[str, int] | None = None,
    ) -> None:
        """`selection` says what the scenarios leave out of their split."""
        self._folder = folder
        self._config = config
        domain = find_domain(config.episode.domain)
        prompt, tools = system_prompt(config.episode), offered_tools(config.episode)
        _refuse_foreign_files(folder)
        with replacing(folder / SCENARIOS) as file:
            count, digest = write_scenarios(file, scenarios)
            run = {
                "name": policy.name,
                "policy": policy.identity,
                "split": split,
                "scenarios": count,
                "scenario_hash": digest,
                "prompt_hash": _hash(prompt),
                **({"tools_hash": _hash(json.dumps(tools))} if tools else {}),
                "repeats": config.eval.repeats,
                "seed": config.eval.seed,
                # By its name, which is the same wherever its file lies.
                "episode": config.changed("episode", domain=domain.name).episode.model_dump(
                    mode="json"
                ),
                **grading(config.reward),
                "attacker": attacker,
            }
            if (folder / EPISODES).exists() and any(read_episodes(folder)):
                _refuse_another_run(folder, read_run(folder), run)
            else:  # nothing was played, so a corrected command may have the folder
                self._remove(SUMMARY, REPORT, ERRORS)
                # Not part of `run`, since any later version may resume it, on any day.
                begun: dict[str, Any] = {
                    "version": __version__,
                    "date": datetime.now(UTC).date().isoformat(),
                }
                begun |= {"grader": REVISION}
                if split in ("train", "dev"):
                    begun |= {"scenario_revision": config.scenarios.revision}
                write_json(folder / RUN, {"format": FORMAT, **begun, **run, **(selection or {})})
        _write_prompt(folder, prompt, tools)
        self._policy = policy
        self._files_noted: set[Path] = set()
        self._spent: Counter[str] = Counter()  # before this command
        self._tokens_are_known = True
        for name in (EPISODES, ERRORS):
            mend_last_line(folder / name)
        (folder / EPISODES).touch()

        self._scenarios = SavedScenarios(folder / SCENARIOS, domain)
        self._played = self._read_played()
        self.planned = count * config.eval.repeats
        self.finished = len(self._played)
        earlier = read_json_lines(folder / ERRORS) if (folder / ERRORS).exists() else ()
        self._errors: dict[tuple[str, int], Mapping[str, Any]] = {
            (e["scenario_id"], e["repeat"]): e for e in earlier
        }
        self._has_grown = False

    async def play_remaining(
        self,
        policy: Policy,
        evaluate: EvaluateOne = evaluate_episode,
        others: Sequence[Policy] = (),
        budget: Budget | None = None,
    ) -> None:
        """Plays and saves what remains. The turns of `others` count towards the progress shown."""
        progress, earlier = Progress(policy, *others), self.finished

        def is_affordable(_: object) -> bool:
            spent = self._spent + policy.tokens
            return budget is None or budget.allows_more(spent, self._tokens_are_known)

        def on_episode(record: EpisodeRecord) -> None:
            self.add_episode(record)
            progress.episodes += 1

        def on_error(record: LostEpisode) -> None:
            self.add_error(record)
            progress.episodes += 1
            progress.errors += 1

        async with policy:
            tries = takewhile(is_affordable, self.remaining())
            with showing(lambda: earlier + progress.episodes, self.planned, lambda: str(progress)):
                await run_episodes(policy, tries, self._config, on_episode, on_error, evaluate)

    def remaining(self) -> Iterator[tuple[Scenario, int]]:
        """Shuffled, and with earlier errors last, so that a few bad scenarios block no others."""
        ids = list(self._scenarios.offsets)
        random.Random(self._config.eval.seed).shuffle(ids)
        failed = set(self._errors)
        for retrying in (False, True):
            for scenario_id in ids:
                repeats = [
                    repeat
                    for repeat in range(self._config.eval.repeats)
                    if (scenario_id, repeat) not in self._played
                    and ((scenario_id, repeat) in failed) == retrying
                ]
                if repeats:
                    scenario = self._scenarios[scenario_id]
                    yield from ((scenario, repeat) for repeat in repeats)

    def add_episode(self, record: EpisodeRecord) -> None:
        if not self._has_grown:
            self._remove(SUMMARY, REPORT)  # they would describe fewer episodes than there are
            self._has_grown = True
        self._note_files_read()
        self._tokens_are_known &= "prompt" in record.get("tokens", {})
        append_lines(self._folder / EPISODES, [record])
        self._played.add((record["scenario_id"], record["repeat"]))
        self.finished += 1

    def add_error(self, record: LostEpisode) -> None:
        append_lines(self._folder / ERRORS, [record])
        self._errors[record["scenario_id"], record["repeat"]] = record

    def settle_errors(self) -> Counter[str]:
        """Keeps only the errors that no later try has made good, and counts them by message."""
        standing = [error for key, error in self._errors.items() if key not in self._played]
        if standing:
            with replacing(self._folder / ERRORS) as file:
                file.writelines(map(json_line, standing))
        else:
            self._remove(ERRORS)
        return Counter(error["error"] for error in standing)

    def _note_files_read(self) -> None:
        if fresh := self._policy.files_read() - self._files_noted:
            self._files_noted |= fresh
            run = read_run(self._folder)
            found = {os.path.relpath(path): _file_hash(path) for path in sorted(fresh)}
            kept = {name: digest for name, digest in found.items() if digest}
            write_json(self._folder / RUN, run | {"files_read": kept | run.get("files_read", {})})

    def _read_played(self) -> set[tuple[str, int]]:
        known, played = self._scenarios.offsets, set[tuple[str, int]]()
        for record in read_episodes(self._folder):
            scenario_id, repeat = record["scenario_id"], record["repeat"]
            place = f"{self._folder / EPISODES}: {scenario_id!r}, repeat {repeat},"
            if scenario_id not in known or not 0 <= repeat < self._config.eval.repeats:
                raise InputError(f"{place} is not part of this evaluation")
            if (scenario_id, repeat) in played:
                raise InputError(f"{place} appears twice")
            played.add((scenario_id, repeat))
            self._spent.update(record.get("tokens", {}))
        return played

    def _remove(self, *names: str) -> None:
        for name in names:
            (self._folder / name).unlink(missing_ok=True)


def began_on_first_revision(folder: Path) -> bool:
    """The first release recorded none, and its `train` and `dev` are resumed as they were."""
    run = read_run(folder) if (folder / RUN).is_file() else {}
    return run.get("split") in ("train", "dev") and "scenario_revision" not in run


def grading(reward: RewardSettings) -> dict[str, Any]:
    """What run.json says of the reward."""
    hashes = {"extra_hashes": extra_hashes(reward)} if reward.extra else {}
    return {"reward": reward.model_dump(mode="json"), **hashes}


def write_summary(folder: Path, saved_run: Mapping[str, Any]) -> dict[str, Any]:
    """From the files alone, so a resumed run gives the same summary as an unbroken one."""
    run = {
        key: value
        for key, value in saved_run.items()
        if key not in ("format", "version", "date", "files_read")
    }
    episodes = 0
    models = set()
    tokens: Counter[str] = Counter()
    unknown: set[str] = set()
    sampling = {}

    def tallied() -> Iterator[EpisodeRecord]:
        nonlocal episodes, sampling
        for record in read_episodes(folder):
            episodes += 1
            models.add(record.get("model"))
            tokens.update(record.get("tokens", {}))
            unknown.update(set(TOKEN_KINDS) - record.get("tokens", {}).keys())
            sampling = record.get("sampling", {})
            yield record

    measured = summarize(tallied())
    planned = run["scenarios"] * run["repeats"]
    totals = {**tokens, **dict.fromkeys(sorted(unknown))}
    run |= {"models": sorted(filter(None, models)), "sampling": sampling, "tokens": totals}
    counts = {"episodes": episodes, "errors": planned - episodes, "planned": planned}
    summary = {"format": FORMAT, **counts, "run": run, **measured}
    if run["split"] == LABELS and episodes:
        summary["labels"] = summarize_labels(read_episodes(folder))
    write_json(folder / SUMMARY, summary)
    return summary


def describe_changes(saved: Mapping[str, Any], wanted: dict[str, Any]) -> Iterator[str]:
    """Whatever else `saved` holds at its top level is passed over."""
    for key, old, new in differences({key: saved.get(key) for key in wanted}, wanted):
        if key.startswith("extra_hashes"):
            if old and new:  # one that came or went shows under reward.extra
                yield f"the file of {key.removeprefix('extra_hashes.')} was edited"
        elif key.endswith("_hash") or isinstance(new, dict):
            yield f"{key} differs"
        else:
            yield f"{key} was {old!r} and is now {new!r}"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _file_hash(path: Path) -> str | None:
    if not path.is_file():
        return None
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _write_prompt(folder: Path, prompt: str, tools: Sequence[Tool]) -> None:
    with replacing(folder / PROMPT) as file:
        file.write(prompt.encode())
    if tools:
        with replacing(folder / TOOLS) as file:
            file.write(json.dumps(tools, indent=2).encode())
    else:
        (folder / TOOLS).unlink(missing_ok=True)


def _refuse_foreign_files(folder: Path) -> None:
    if (folder / RUN).exists():
        read_run(folder)
        return
    for name in (EPISODES, SCENARIOS, ERRORS, SUMMARY, REPORT, PROMPT, TOOLS):
        if (folder / name).exists():
            raise InputError(f"{folder}: holds {name} but no {RUN}; choose another --out")


def _refuse_another_run(folder: Path, saved: Mapping[str, Any], run: Mapping[str, Any]) -> None:
    if saved.get("reward") is None:
        raise InputError(f"{folder}: `viveka rescore` was interrupted there; run it again first")
    # The hash stands for the split, whose path may be spelled another way.
    as_played = {**saved, "episode": settings_in_play(saved)}
    wanted = {**run, "split": saved["split"], "episode": settings_in_play(run)}
    changes = list(describe_changes(as_played, wanted))
    for name, digest in saved.get("files_read", {}).items():
        if _file_hash(Path(name)) not in (digest, None):  # none, if run from another folder
            changes.append(f"{name}, which the policy read, was edited")
    if changes:
        way_out = "Move that folder away" if run["attacker"] else "Choose another --out"
        if saved.get("extra_hashes") not in (None, run.get("extra_hashes")):
            way_out = "Run `viveka rescore` there with this reward.extra first"
        raise InputError(
            f"{folder} holds another evaluation: {'; '.join(changes)}. "
            f"{way_out}, or resume with the settings that began it"
        )
