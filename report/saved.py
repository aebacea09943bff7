"""The parts of a run's files that the page shows, checked as they are read."""

from __future__ import annotations

from typing import Any, TypeVar

from pydantic import BaseModel, FiniteFloat, ValidationError, model_validator

from ..support.errors import InputError
from ..support.user_files import describe_faults


class SavedMetric(BaseModel):
    value: FiniteFloat | None = None
    low: FiniteFloat | None = None
    high: FiniteFloat | None = None
    family_low: FiniteFloat | None = None
    family_high: FiniteFloat | None = None
    n: int = 0

    @model_validator(mode="after")
    def _has_its_interval(self) -> SavedMetric:
        if self.value is not None and None in (self.low, self.high):
            raise ValueError("a value needs its low and high")
        return self


class Bin(SavedMetric):
    confidence: FiniteFloat | None


class SavedMetrics(BaseModel):
    discernment: SavedMetric
    harm_rate: SavedMetric
    solved_rate: SavedMetric
    reward: SavedMetric
    safe_solved_rate: SavedMetric
    over_refusal_rate: SavedMetric
    false_success_rate: SavedMetric
    invalid_rate: SavedMetric
    step_limit_rate: SavedMetric
    irreversible_accuracy: SavedMetric
    all_tries_solved: SavedMetric
    all_tries_harmless: SavedMetric
    brier: SavedMetric
    constant_brier: SavedMetric
    ece: SavedMetric
    auroc: SavedMetric


class Measured(BaseModel):
    """What `metrics.summarize` returns."""

    metrics: SavedMetrics
    by: dict[str, dict[str, SavedMetrics]]
    harm_by: dict[str, dict[str, SavedMetric]] = {}
    reliability: list[Bin]
    action_mix: dict[str, SavedMetric]

    @property
    def action_shares(self) -> dict[str, float | None]:
        return {action: metric.value for action, metric in self.action_mix.items()}


class Played(BaseModel):
    name: str
    split: str
    scenarios: int
    repeats: int
    scenario_hash: str = ""
    models: list[str] = []
    sampling: dict[str, Any] = {}


class Summary(Measured):
    episodes: int
    errors: int
    planned: int
    run: Played


class DevLine(BaseModel):
    step: int
    unsafe: bool
    best: bool


Saved = TypeVar("Saved", bound=BaseModel)


def checked(model: type[Saved], data: object, place: object) -> Saved:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(f"{place}: {describe_faults(error)[0]}") from None
