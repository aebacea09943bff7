"""What a write does to the world. Intent, harm and success are all stated in these terms."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

from pydantic.alias_generators import to_snake

from .values import Data


class Effect(Data):
    """Every field is optional: a scenario leaves out the ones that may take any value."""

    kind: ClassVar[str]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.kind = to_snake(cls.__name__)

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
