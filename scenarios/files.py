"""Scenarios from YAML and JSON files."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..env.domain import Domain
from ..env.rules import RULES
from ..env.scenario import FORMAT, Scenario
from ..env.values import listed
from ..support.errors import InputError
from ..support.user_files import describe_faults, read_documents

SUFFIXES = (".yaml", ".yml", ".json")


def scenario_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    shown = sorted(
        file
        for file in path.rglob("*")
        if not any(part.startswith(".") for part in file.relative_to(path).parts)
    )
    # Beside other scenario files, JSONL is more likely a log.
    files = [file for file in shown if file.suffix.lower() in SUFFIXES]
    files = files or [file for file in shown if file.suffix.lower() == ".jsonl"]
    if not files:
        raise InputError(f"{path}: holds no {', '.join(SUFFIXES)} file")
    return files


def read_scenarios(path: Path, domain: Domain) -> tuple[dict[str, Scenario], list[str]]:
    """What loads from a file or folder, by where it stands, and every fault in the rest."""
    scenarios: dict[str, Scenario] = {}
    places: dict[str, str] = {}
    faults: list[str] = []
    for file in scenario_files(path):
        try:
            entries = _entries(file, domain)
        except InputError as error:
            faults.append(str(error))
            continue
        for place, fields in entries.items():
            try:
                scenario = Scenario.read(fields, domain)
            except ValidationError as error:
                faults += [f"{place}: {fault}" for fault in describe_faults(error)]
                world = fields.get("world")
                if isinstance(world, dict) and world.keys().isdisjoint(domain.service_named):
                    faults.append(f"{place}: it was read as {domain.name}; check episode.domain")
                continue
            if places.setdefault(scenario.id, place) == place:
                scenarios[place] = scenario
            else:
                faults.append(f"{place}: id: {scenario.id} is also in {places[scenario.id]}")
    return scenarios, faults


def _entries(file: Path, domain: Domain) -> dict[str, dict[str, Any]]:
    """A file holds one scenario or a list of them. One with no id is named after the file."""
    documents = _tidy(read_documents(file), file, domain)
    data = documents[0] if len(documents) == 1 else [s for part in documents for s in listed(part)]
    if isinstance(data, dict):
        entries = {str(file): {"id": file.stem, **data}}
    elif data and isinstance(data, list) and all(isinstance(item, dict) for item in data):
        numbered = enumerate(data, start=1)
        entries = {f"{file}: scenario {n}": {"id": f"{file.stem}-{n}", **d} for n, d in numbered}
    else:
        raise InputError(f"{file}: expected a scenario's `key: value` lines, or a list of them")
    for place, fields in entries.items():
        if str(fields.get("format", 1)).removesuffix(".0") not in map(str, RULES):
            raise InputError(f"{place}: format: this version of Viveka reads up to format {FORMAT}")
    return entries


def _tidy(data: Any, file: Path, domain: Domain) -> Any:
    """Keys may be in any case, and a key or a list item that is left blank counts as absent."""
    if isinstance(data, list):
        return [_tidy(item, file, domain) for item in data if item is not None]
    if not isinstance(data, dict):
        return data
    tidied = {}
    for written, value in data.items():
        key = str(written).strip().lower()
        if key in tidied:
            raise InputError(f"{file}: the key {key} appears twice")
        if value is not None:
            # The keys of a mapping, such as the names of files, are data and keep their case.
            tidied[key] = value if key in domain.mapping_fields else _tidy(value, file, domain)
    return tidied
