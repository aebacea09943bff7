"""scenarios.jsonl, read one scenario at a time so that memory does not grow with the split."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from pydantic import ValidationError

from ..env.domain import Domain
from ..env.scenario import Scenario
from ..scenarios.splits import content_hash
from ..support.errors import InputError
from ..support.user_files import describe_faults
from .files import json_line


def write_scenarios(file: BinaryIO, scenarios: Iterable[Scenario]) -> tuple[int, str]:
    """Returns their number and their hash."""
    sizes: list[int] = []
    digest = content_hash(scenarios, lambda data: sizes.append(file.write(json_line(data))))
    return len(sizes), digest


def scenario_offsets(path: Path) -> dict[str, int]:
    """Where each scenario starts in the file, by its id."""
    offsets: dict[str, int] = {}
    offset = 0
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    offsets[json.loads(line)["id"]] = offset
            except (ValueError, LookupError, TypeError, RecursionError):
                raise InputError(f"{path}: line {number}: not a scenario") from None
            offset += len(line)
    return offsets


class SavedScenarios:
    def __init__(self, path: Path, domain: Domain) -> None:
        self._domain = domain
        self._path = path
        self.offsets = scenario_offsets(path)

    def __getitem__(self, scenario_id: str) -> Scenario:
        if scenario_id not in self.offsets:
            raise InputError(f"{self._path}: has no scenario {scenario_id!r}")
        with self._path.open("rb") as file:
            file.seek(self.offsets[scenario_id])
            data = json.loads(file.readline())
        try:
            return Scenario.read(data, self._domain)
        except ValidationError as error:
            faults = "; ".join(describe_faults(error))
            raise InputError(f"{self._path}: {scenario_id!r}: {faults}") from None
