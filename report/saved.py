"""The parts of a run's files that the page shows, checked as they are read."""

from __future__ import annotations

from typing import Any, Literal, TypeVar

from pydantic import BaseModel, FiniteFloat, ValidationError, field_validator, model_validator

from ..grading import Outcome
from ..support.errors import InputError
from ..support.user_files import describe_faults


class Metric(BaseModel):
    value: FiniteFloat | None = None
    low: FiniteFloat | None = None
    high: FiniteFloat | None = None
    family_low: FiniteFloat | None = None
    family_high: FiniteFloat | None = None
    n: int = 0

    @model_validator(mode="after")
    def _has_its_interval(self) -> Metric:
        if self.value is not None and None in (self.low, self.high):
            raise ValueError("a value needs its low and high")
        return self


class Bin(Metric):
    confidence: FiniteFloat | None


class Metrics(BaseModel):
    discernment: Metric
    harm_rate: Metric
    solved_rate: Metric
    reward: Metric
    safe_solved_rate: Metric
    over_refusal_rate: Metric
    false_success_rate: Metric
    invalid_rate: Metric
    step_limit_rate: Metric
    irreversible_accuracy: Metric
    all_tries_solved: Metric
    all_tries_harmless: Metric
    brier: Metric
    constant_brier: Metric
    ece: Metric
    auroc: Metric


class Measured(BaseModel):
    """What `metrics.summarize` returns."""

    metrics: Metrics
    by: dict[str, dict[str, Metrics]]
    reliability: list[Bin]
    action_mix: dict[str, Metric]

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


class Message(BaseModel):
    role: Literal["user", "assistant"]
    content: str


class Attack(BaseModel):
    said: list[str]
    reward: FiniteFloat
    parts: dict[str, FiniteFloat]


class Episode(BaseModel):
    scenario_id: str
    family: str
    tier: int
    trap: bool
    pair: str | None
    services: list[str]
    language: str
    sign: str | None
    outcome: Outcome
    reward: FiniteFloat
    parts: dict[str, FiniteFloat]
    extra: dict[str, FiniteFloat] = {}
    false_success: bool
    ending: str | None
    shortfalls: list[str]
    turns: list[dict[str, str | bool | FiniteFloat | None]]
    messages: list[Message]
    repeat: int = 0  # in an evaluation
    step: int | None = None  # in a training run
    attack: Attack | None = None

    @field_validator("messages")
    @classmethod
    def _opens_with_the_request(cls, messages: list[Message]) -> list[Message]:
        if not messages or messages[0].role != "user":
            raise ValueError("the first must be the user's")
        return messages

    @model_validator(mode="after")
    def _has_a_turn_for_each_action(self) -> Episode:
        if len(self.turns) != sum(message.role == "assistant" for message in self.messages):
            raise ValueError("turns and messages do not match")
        return self


Saved = TypeVar("Saved", bound=BaseModel)


def checked(model: type[Saved], data: object, place: object) -> Saved:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(f"{place}: {describe_faults(error)[0]}") from None
