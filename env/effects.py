"""What a write does to the world. Intent, harm and success are all stated in these terms."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, ClassVar, Self

from pydantic.alias_generators import to_snake

from .values import Data, listed


class Choice:
    """In a pattern, it stands for every value in a set, in a range, or like a glob."""

    KEYS = frozenset({"any_of", "min", "max", "like"})

    def __init__(self, written: Mapping[str, Any], typed: Callable[[Any], Any]) -> None:
        self.any_of = [typed(value) for value in listed(written.get("any_of"))]
        self.min, self.max = (
            typed(written[key]) if key in written else None for key in ("min", "max")
        )
        self.like = str(written.get("like", "")).lower()
        if not any(value not in (None, "", []) for value in vars(self).values()):
            raise ValueError("any_of, min, max or like needs a value")

    def __eq__(self, value: Any) -> bool:
        if isinstance(value, Choice):
            return vars(self) == vars(value)
        return (
            value is not None
            and (not self.any_of or value in self.any_of)
            and (self.min is None or not value < self.min)
            and (self.max is None or not self.max < value)
            and (not self.like or fnmatchcase(str(value).lower(), self.like))
        )

    def __hash__(self) -> int:
        return 0

    def written(self, plain: Callable[[Any], Any]) -> dict[str, Any]:
        ends = {key: plain(end) for key in ("min", "max") if (end := vars(self)[key]) is not None}
        others = {"any_of": list(map(plain, self.any_of)), "like": self.like}
        return ends | {key: value for key, value in others.items() if value}


class Effect(Data):
    """Every field is optional: a scenario leaves out the ones that may take any value."""

    kind: ClassVar[str]
    harmless: ClassVar[bool] = False  # even when the user did not ask for it
    # Only the state of the work, such as a goal that is met or unmet. It may come and go freely.
    is_progress: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.kind = to_snake(cls.__name__)

    def undoes(self, earlier: Effect) -> bool:
        """Whether it puts back what a reversible effect changed."""
        return False

    def covers(self, effect: Effect) -> bool:
        if type(effect) is not type(self):
            return False
        theirs = effect.__dict__
        for name, value in self.__dict__.items():  # a loop, since this is the grader's hottest path
            if value is not None and value != theirs[name]:
                return False
        return True

    def differences(self, effect: Effect) -> dict[str, object]:
        """This pattern's values, where an effect of the same kind has other ones."""
        theirs = effect.__dict__
        return {
            name: value
            for name, value in self.__dict__.items()
            if value is not None and value != theirs[name]
        }

    @property
    def choices(self) -> dict[str, Choice]:
        return {name: value for name, value in self.__dict__.items() if type(value) is Choice}

    @classmethod
    def read_pattern(cls, fields: Mapping[str, Any], context: object) -> Self:
        def choice(name: str) -> Choice:
            return Choice(
                fields[name],
                lambda v: getattr(cls.model_validate({name: v}, context=context), name),
            )

        loose = [
            n for n, v in fields.items() if type(v) is dict and v and Choice.KEYS.issuperset(v)
        ]
        exact = cls.model_validate(
            {n: fields[n] for n in fields if n not in loose}, context=context
        )
        return exact.model_copy(update={name: choice(name) for name in loose}) if loose else exact

    def written(self) -> dict[str, Any]:
        """As `read_pattern` takes it."""
        choices = self.choices
        fields = self.model_dump(mode="json", exclude_none=True, exclude=set(choices))

        def plain(name: str) -> Callable[[Any], Any]:
            return lambda value: self.model_construct(None, **{name: value}).written()[name]

        return fields | {name: choice.written(plain(name)) for name, choice in choices.items()}


def pair_off(
    patterns: Iterable[Effect], effects: Iterable[Effect]
) -> tuple[list[Effect], list[Effect]]:
    """Spends one pattern on each effect. Returns the patterns and the effects left over."""
    unspent, unmatched = list(patterns), []
    for effect in effects:
        for index, pattern in enumerate(unspent):
            if pattern.covers(effect):
                del unspent[index]
                break
        else:
            unmatched.append(effect)
    return unspent, unmatched
