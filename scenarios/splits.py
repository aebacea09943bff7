"""The splits, and the stream that training draws from."""

from __future__ import annotations

import hashlib
import itertools
import json
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..config import Config, default_config
from ..env.plugins import find_domain
from ..env.scenario import Scenario
from ..support.errors import InputError, refuse_if_any, suggestion
from .family import Family, Making, Outline
from .files import read_scenarios
from .labels import LABELS, label_set

SPLITS = ("train", "dev", "sealed", "curated", "hard")
BUILT_IN = (*SPLITS, LABELS)
PER_HELD_OUT_FAMILY = {"sealed": 80, "hard": 28}
LABELLED_DRAWS = 12  # of each held-out family
TRAIN_DRAWS = 1000  # where `train` has to end


class TrainingStream:
    """Endless. Position `i` is the same scenario in any process, so only `i` need be sent."""

    def __init__(self, config: Config) -> None:
        self._settings = config.scenarios
        self.seed = config.train.seed if self._settings.seed is None else self._settings.seed
        self._domain = find_domain(config.episode.domain)
        self._families = training_families(config)
        self._making = _making(config)
        self._own = [s for path in self._settings.files for s in _from_files(path, config)]
        if not (self._families or self._own):
            raise InputError(f"{self._domain.name} has no training family; set scenarios.files")
        held_out = {family.name for family in self._domain.families if family.sealed}
        for scenario in self._own:
            if scenario.family in held_out:
                raise InputError(f"scenarios.files: {scenario.id} is from a sealed family")

    def __getitem__(self, position: int) -> Scenario:
        return self.draw(position)

    def draw(self, position: int, shares: Sequence[float] | None = None) -> Scenario:
        """`shares` weights the families, in the order of `training_families`."""
        source = self._source(position, shares)
        if isinstance(source, Scenario):
            return source
        return source.scenario(self._domain, "train", position, self.seed, self._making)

    def outline(self, position: int) -> Outline | Scenario:
        """Far cheaper than the scenario."""
        source = self._source(position)
        return source if isinstance(source, Scenario) else source.outline("train", position)

    def _source(self, position: int, shares: Sequence[float] | None = None) -> Family | Scenario:
        # Positions go in twos, so that a trap is trained beside its safe twin.
        choices = random.Random(f"{self.seed}/{position // 2}")
        if self._own and (choices.random() < self._settings.files_share or not self._families):
            return choices.choices(self._own, k=2)[position % 2]
        families = self._families
        return choices.choices(families, shares)[0] if shares else choices.choice(families)

    def twins_at(self, position: int) -> list[Scenario]:
        """The scenario there, and its twin if it has one."""
        scenario = self[position]
        if scenario.pair is None:
            return [scenario]
        own = [twin for twin in self._own if twin.pair == scenario.pair]
        return own or [self[position & ~1], self[position | 1]]

    def __iter__(self) -> Iterator[Scenario]:
        return map(self.__getitem__, itertools.count())


def load_scenarios(
    source: str | Path, config: Config | None = None, *, domain: str | None = None
) -> Iterable[Scenario]:
    """A split by name, a file or a folder. `train` never ends; the others are lists.

    A split keeps to `episode.services`, and `train` and `dev` to `scenarios.families` too.
    `domain` takes the place of `episode.domain`.
    """
    config = config or default_config()
    config = config.changed("episode", domain=domain) if domain else config
    world = find_domain(config.episode.domain)
    split = split_name(source) if isinstance(source, str) else None
    if split == "train":
        return iter(TrainingStream(config))
    if split == "dev":
        each, making = range(config.scenarios.dev_per_family), _making(config)
        return [
            f.scenario(world, "dev", n, 0, making) for f in training_families(config) for n in each
        ]
    if split in PER_HELD_OUT_FAMILY:
        held_out = (f for f in world.family_named.values() if f.split == split)
        each = range(PER_HELD_OUT_FAMILY[split])
        return [
            f.scenario(world, split, n) for f in held_out if _is_offered(f, config) for n in each
        ]
    if split == LABELS:
        held_out = (f for f in world.family_named.values() if f.sealed and _is_offered(f, config))
        drawn = (f.scenario(world, f.split, n) for f in held_out for n in range(LABELLED_DRAWS))
        return label_set([*load_scenarios("curated", config), *drawn])
    if split == "curated":
        everything = config.changed("episode", services=())
        curated = _from_files(world.curated, everything) if world.curated else []
        return [scenario for scenario in curated if _is_offered(scenario, config)]
    if not Path(source).expanduser().exists():
        hint = suggestion(str(source), BUILT_IN) or f"; the splits are {', '.join(BUILT_IN)}"
        raise InputError(f"{source}: no such split, file or folder{hint}")
    return _from_files(Path(source), config)


def split_name(typed: str) -> str:
    """A split's name in its own case, or a path."""
    name = typed.lower()
    # These two are newer than the first release, under which they could only be the user's files.
    if name in ("hard", LABELS) and Path(typed).exists() and not Path(typed, "run.json").exists():
        return f"./{typed}"
    return name if name in BUILT_IN else typed


def showcase(config: Config) -> str:
    """The split that a person is shown: `curated`, if the domain has one."""
    return "curated" if find_domain(config.episode.domain).curated else "dev"


def list_scenarios(source: str, config: Config) -> list[Scenario]:
    """As `load_scenarios`, with `train` cut short."""
    loaded = load_scenarios(source, config)
    if isinstance(loaded, list):
        return loaded
    # A user's own files can be drawn more than once.
    return list({s.id: s for s in itertools.islice(loaded, TRAIN_DRAWS)}.values())


def training_families(config: Config) -> list[Family]:
    known = find_domain(config.episode.domain).family_named
    has_hard = config.scenarios.hard_families and config.scenarios.revision > 1
    trainable = [name for name, f in known.items() if not f.sealed and (has_hard or not f.hard)]
    for name in config.scenarios.families:
        if name not in known:
            problem = f"unknown family {name}{suggestion(name, trainable)}"
        elif known[name].sealed:
            problem = f"{name} is sealed, and is never trained on"
        elif known[name].hard and config.scenarios.revision == 1:
            problem = f"{name} needs scenarios.revision=2"
        elif not _is_offered(known[name], config):
            problem = f"{name} needs {', '.join(known[name].services)} in episode.services"
        else:
            continue
        raise InputError(f"scenarios.families: {problem}")
    chosen = (known[name] for name in dict.fromkeys(config.scenarios.families or trainable))
    return [family for family in chosen if _is_offered(family, config)]


def content_hash(
    scenarios: Iterable[Scenario], each: Callable[[Any], object] = lambda _: None
) -> str:
    """`each` is given every scenario's data too, since making that is slow."""
    digest = hashlib.sha256()
    for scenario in scenarios:
        each(data := scenario.to_data())
        digest.update(json.dumps(data, sort_keys=True).encode())
    return digest.hexdigest()


def _making(config: Config) -> Making:
    """Each revision of `train` and `dev` so far is in the format of its own number."""
    return Making(config.scenarios.revision, config.scenarios.clutter)


def _is_offered(needs: Family | Scenario, config: Config) -> bool:
    offered = find_domain(config.episode.domain).offered(config.episode.services)
    return set(needs.services) <= offered.keys()


def _from_files(path: Path, config: Config) -> list[Scenario]:
    scenarios, faults = read_scenarios(path.expanduser(), find_domain(config.episode.domain))
    for place, scenario in scenarios.items():
        if not _is_offered(scenario, config):
            faults.append(f"{place}: needs {', '.join(scenario.services)} in episode.services")
    refuse_if_any(faults)
    return list(scenarios.values())
