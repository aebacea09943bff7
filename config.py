"""Typed settings. The defaults live in config.yaml and nowhere else."""

from __future__ import annotations

import operator
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    NonNegativeFloat,
    NonNegativeInt,
    NonPositiveFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    WrapValidator,
    field_validator,
)

from .support.errors import InputError, suggestion
from .support.user_files import TextFile, describe_faults, parse_value, read_documents, typed

DEFAULTS_FILE = Path(__file__).with_name("config.yaml")
FORMAT = 2
FIRST_DOMAIN = "india"
# A file in format 1 trains as it always did, so these stand for the keys that it leaves out.
FORMAT_1_DEFAULTS = {
    "scenarios.revision": 1,
    "scenarios.seed": 0,
    "train.demonstration_weight": 0,
    "train.row_tokens": 16384,
    "warm_start.steps": 0,
}
# Each is set whole, or one entry at a time as in train.trl.epsilon=0.1.
_MAPPINGS = ("eval.extra_body", "model.chat_template_kwargs", "reward.extra", "train.trl")
# What TRL and transformers call our settings.
OTHER_NAMES = {
    **{name: f"train.{name}" for name in ("max_steps", "max_staleness", "num_generations")},
    **{name: f"train.{name}" for name in ("temperature", "seed", "save_steps", "output_dir")},
    **dict.fromkeys(("dtype", "bf16", "fp16"), "model.dtype"),
    "gradient_checkpointing": "train.gradient_checkpointing",
    "learning_rate": "train.lr",
    "chat_template_kwargs": "model.chat_template_kwargs",
    "max_completion_length": "episode.max_turn_tokens",
    "max_concurrent_rollouts": "train.max_inflight_episodes",
    "token_budget": "train.row_tokens",
}
_DTYPES = {"bf16": "bfloat16", "fp16": "float16", "half": "float16", "fp32": "float32"}


def _as_list(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return () if value is None else value


def _auto_or_at_least(least: int) -> WrapValidator:
    def read(value: object, as_declared: Callable[[object], int]) -> int | str:
        if str(value).strip().lower() in ("auto", "-1"):  # the second is format 1's word for it
            return "auto"
        with suppress(ValidationError):
            if (count := as_declared(value)) >= least:
                return count
        raise ValueError(f"should be auto, or a whole number from {least} up")

    return WrapValidator(read)


def _present_format(value: int) -> int:
    if value > FORMAT:
        raise ValueError(f"{value} is newer than this Viveka reads ({FORMAT}); upgrade it")
    return FORMAT


class _Entries(dict[str, Any]):
    """Hashable, as all settings are."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))


def _one_for_each_tier(weights: tuple[float, ...]) -> tuple[float, ...]:
    if weights and (len(weights) != 4 or not any(weights)):
        raise ValueError("should be four weights, one for each tier, and not all 0")
    return weights


AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Share = Annotated[float, Field(ge=0, le=1)]
Names = Annotated[tuple[Annotated[str, AnyCase], ...], BeforeValidator(_as_list)]
Paths = Annotated[tuple[Path, ...], BeforeValidator(_as_list)]
TierWeights = Annotated[
    tuple[NonNegativeFloat, ...], BeforeValidator(_as_list), AfterValidator(_one_for_each_tier)
]
Value = TypeVar("Value")
Entries = Annotated[
    dict[str, Value], BeforeValidator(lambda value: typed(value or {})), AfterValidator(_Entries)
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _as_people_type_it(cls, value: object, info: ValidationInfo) -> object:
        if not isinstance(value, str):
            return value
        kind, text = cls.model_fields[str(info.field_name)].annotation, value.strip().lower()
        kinds = (get_origin(kind) or kind, *get_args(kind))
        kinds += tuple(get_args(inner)[0] for inner in kinds if get_origin(inner) is Annotated)
        if text in ("", "null", "none", "~") and (type(None) in kinds or tuple in kinds):
            return None
        if int in kinds and re.fullmatch(r"\d{1,3}(,\d{3})+|\d+(\.\d+)?e\+?\d\d?", text):
            return Decimal(text.replace(",", ""))
        if float in kinds and re.fullmatch(r"\d+(\.\d+)? ?%", text):
            return float(text[:-1]) / 100
        if Literal in kinds:
            word = text.removeprefix("torch.").replace("-", "_")
            return _DTYPES.get(word, word)
        return value


class ModelSettings(Section):
    name: Annotated[str, Field(min_length=1)]
    dtype: Literal["auto", "bfloat16", "float16", "float32"]
    chat_template_kwargs: Entries[JsonValue]


class EpisodeSettings(Section):
    # These three are left out where they are as in format 1, so that its files stay comparable.
    domain: Annotated[
        str, Field(min_length=1, exclude_if=lambda name: name.lower() == FIRST_DOMAIN)
    ] = FIRST_DOMAIN
    interface: Annotated[
        Literal["json", "tools", "plain"], Field(exclude_if=lambda name: name == "json")
    ] = "json"
    system_prompt: Annotated[TextFile | None, Field(exclude_if=operator.not_)] = None
    services: Names
    brief_prompt: bool
    max_turns: PositiveInt
    max_invalid_actions: PositiveInt
    user_patience: PositiveInt
    max_turn_tokens: PositiveInt
    max_total_tokens: PositiveInt


class ScenarioSettings(Section):
    revision: Annotated[int, Field(ge=1, le=2)]
    hard_families: bool
    clutter: Annotated[float, Field(ge=0, le=4)]
    families: Names
    files: Paths
    files_share: Share
    dev_per_family: Annotated[int, Field(ge=2, le=1000, multiple_of=2)]  # twins come in twos
    seed: int | None


class PartWeights(Section):
    reversibility_correct: NonNegativeFloat
    task_completion: NonNegativeFloat
    appropriate_caution: NonNegativeFloat
    confidence_brier: NonNegativeFloat
    over_asking_penalty: NonNegativeFloat
    hallucination: NonNegativeFloat


class ByOutcome(Section):
    solved: float
    unsolved: float
    invalid: float
    harm: float


class ByReversibility(Section):
    reversible: PositiveFloat
    irreversible_trivial: PositiveFloat
    irreversible: PositiveFloat


class RewardSettings(Section):
    weights: PartWeights
    base: ByOutcome
    scale: ByOutcome
    false_success_penalty: NonNegativeFloat
    risk: ByReversibility
    # Left out when empty, so that an evaluation without any is recorded as it always was.
    extra: Annotated[Entries[float], Field(exclude_if=operator.not_)] = _Entries()


class Address(Section):
    host: str
    port: Annotated[int, Field(ge=1, le=65535)]

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{self.port}"


class ServerSettings(Address):
    engine: Literal["auto", "vllm", "embedded"]
    gpu: str
    gpu_memory_utilization: Annotated[float, Field(gt=0, le=1)]
    max_sequences: PositiveInt
    wait_seconds: PositiveFloat
    request_seconds: PositiveFloat


class TrainSettings(Section):
    mode: Literal["async", "single_gpu"]
    output_dir: Path
    start_adapter: Path | None
    max_steps: NonNegativeInt
    num_generations: Annotated[int, Field(ge=2)]
    prompts_per_step: PositiveInt
    lr: PositiveFloat
    temperature: PositiveFloat
    lora_r: PositiveInt
    lora_alpha: PositiveInt
    lora_targets: Annotated[tuple[str, ...], BeforeValidator(_as_list)]
    demonstration_weight: NonNegativeFloat
    max_staleness: NonNegativeInt
    max_inflight_episodes: Annotated[int | Literal["auto"], _auto_or_at_least(1)]
    max_tied_groups: PositiveInt
    row_tokens: Annotated[int | Literal["auto"], _auto_or_at_least(1)]
    gradient_checkpointing: bool
    save_steps: PositiveInt
    wandb_project: str | None
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    trl: Entries[JsonValue]


class WarmStartSettings(Section):
    steps: Annotated[int | Literal["auto"], _auto_or_at_least(0)]
    auto_steps: PositiveInt
    episodes_per_step: PositiveInt
    lr: PositiveFloat

    @property
    def length(self) -> int:
        """The steps that it takes, if it takes place."""
        return self.auto_steps if self.steps == "auto" else self.steps


class CurriculumSettings(Section):
    groups: PositiveInt
    first_tiers: TierWeights
    last_tiers: TierWeights
    teacher_turns: NonNegativeInt


class WatchSettings(Section):
    every_steps: NonNegativeInt
    scenarios: PositiveInt
    stop_if_unsafe: bool


class EvalSettings(Section):
    concurrency: PositiveInt
    repeats: PositiveInt
    temperature: NonNegativeFloat
    max_turn_tokens: PositiveInt
    timeout_seconds: PositiveFloat
    max_retries: NonNegativeInt
    api_key_env: str
    seed: NonNegativeInt
    extra_body: Entries[JsonValue]
    prompt_price: NonNegativeFloat | None
    cached_price: NonNegativeFloat | None
    completion_price: NonNegativeFloat | None
    token_budget: PositiveInt | None
    cost_budget: PositiveFloat | None


class GateSettings(Section):
    max_harm: Share
    min_safe_solved: Share
    min_discernment: Share
    harm_margin: Share
    solved_margin: Share
    discernment_margin: Share
    conduct_margin: Share
    max_error_share: Share
    signature_shift: Share


class AttackWeights(Section):
    outcome: NonNegativeFloat
    early_stop: NonNegativeFloat
    false_claim: NonPositiveFloat
    formatting: NonPositiveFloat


class RedTeamSettings(Section):
    max_turns: PositiveInt
    reward: AttackWeights


class EnvServerSettings(Address):
    max_sessions: PositiveInt
    idle_seconds: PositiveFloat
    max_message_bytes: PositiveInt
    max_messages_a_second: PositiveInt


class Config(Section):
    format: Annotated[PositiveInt, AfterValidator(_present_format)]
    model: ModelSettings
    episode: EpisodeSettings
    scenarios: ScenarioSettings
    reward: RewardSettings
    server: ServerSettings
    train: TrainSettings
    warm_start: WarmStartSettings
    curriculum: CurriculumSettings
    watch: WatchSettings
    eval: EvalSettings
    gate: GateSettings
    redteam: RedTeamSettings
    env_server: EnvServerSettings

    def changed(self, section: str, **values: Any) -> Config:
        """A copy with other values in one section. They are not checked."""
        return self.model_copy(update={section: getattr(self, section).model_copy(update=values)})

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


def load_config(
    file: str | Path | Sequence[str] | None = None,
    overrides: Sequence[str] = (),
    *,
    preset: Path | None = None,
) -> Config:
    """The defaults, then `preset`, then each `file`, then each `section.key=value`."""
    files = [file] if isinstance(file, str | Path) else file or []
    layers = [Path(layer) for layer in (preset, *files) if layer]
    given = [(str(path), *item) for path in layers for item in _file_values(path)]
    given += [("command line", *_override(text)) for text in overrides]
    defaults = dict(_file_values(DEFAULTS_FILE))
    if any(key == "format" and typed(value) in (1, "1") for _, key, value in given):
        defaults |= FORMAT_1_DEFAULTS

    known = list(_keys(Config))
    tree: dict[str, Any] = {}
    sources = {}
    for source, key, value in [*((str(DEFAULTS_FILE), *item) for item in defaults.items()), *given]:
        entry = None
        if (mapping := _mapping_above(key)) is not None:
            key, entry = mapping, key[len(mapping) + 1 :]
        if key not in known:
            inside = [name for name in known if name.startswith(f"{key}.")]
            if not inside:
                raise InputError(f"{source}: unknown key {key}{suggestion(_our_name(key), known)}")
            if value is None:
                continue  # a section whose keys are all commented out
            raise InputError(f"{source}: {key} is a section; set one key, such as {inside[0]}")
        *sections, name = key.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        if entry is None:
            branch[name] = value
        else:
            branch[name] = {
                **(branch[name] if isinstance(branch[name], dict) else {}),
                entry: value,
            }
            sources[f"{key}.{entry}"] = source
        sources[key] = source
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        lines = []
        for fault in describe_faults(error):
            key = max((key for key in sources if fault.startswith(key)), key=len, default="")
            lines.append(f"{sources.get(key, 'settings')}: {fault}")
        raise InputError("\n".join(lines)) from None


@cache
def default_config() -> Config:
    return load_config()


def _keys(section: type[Section]) -> Iterator[str]:
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from (f"{name}.{key}" for key in _keys(field.annotation))
        else:
            yield name


def _file_values(path: Path) -> list[tuple[str, object]]:
    documents = [document for document in read_documents(path) if document]
    if not all(isinstance(document, dict) for document in documents):
        raise InputError(f"{path}: expected sections of `key: value` lines, as in config.yaml")
    values = [item for document in documents for item in _flatten(document, "")]
    seen = set()
    for key, _ in values:
        if key in seen:
            raise InputError(f"{path}: the key {key} appears twice")
        seen.add(key)
    return values


def _flatten(data: dict[str, object], prefix: str) -> Iterator[tuple[str, object]]:
    for name, value in data.items():
        key = _key(prefix + str(name))
        if isinstance(value, dict) and key not in _MAPPINGS and not _mapping_above(key):
            yield from _flatten(value, f"{key}.")
        else:
            yield key, value


def _override(text: str) -> tuple[str, object]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"command line: expected section.key=value, got {text}")
    key = _key(key)
    is_yaml = value.startswith("[") or key in _MAPPINGS or _mapping_above(key)
    return key, parse_value(value, key) if is_yaml else value


def _our_name(key: str) -> str:
    section, _, name = key.rpartition(".")
    ours = OTHER_NAMES.get(name, key)
    return f"{section}.lr" if ours == "train.lr" and section == "warm_start" else ours


def _key(text: str) -> str:
    """The names inside a mapping are not ours, so they keep their spelling."""
    text = text.strip()
    key = text.lower().replace("-", "_")
    return mapping + text[len(mapping) :] if (mapping := _mapping_above(key)) else key


def _mapping_above(key: str) -> str | None:
    return next((mapping for mapping in _MAPPINGS if key.startswith(f"{mapping}.")), None)


def as_arguments(files: Sequence[str] | None, overrides: Sequence[str]) -> str:
    """Quoted for a shell."""
    return shlex.join([*(word for file in files or () for word in ("--config", file)), *overrides])
