"""What the doctor found, and how an examination that crashes becomes a finding too."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ..support.errors import VivekaError
from ..support.terminal import one_line

INSTALL = 'In a checkout, run: bash setup.sh. Otherwise: pip install "viveka[train]"'
REPORT = "Please report this, with all that the doctor printed."


class Status(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    limit: float | None = None  # the most that it may be

    @property
    def is_too_high(self) -> bool:
        return self.limit is not None and not self.value <= self.limit  # so a NaN is too high


@dataclass(frozen=True)
class Finding:
    status: Status
    detail: str
    advice: str = ""
    figures: Sequence[Figure] = ()

    @classmethod
    def of(cls, figures: Sequence[Figure], detail: str, advice: str) -> Finding:
        """A failure, with the advice, if any figure is over its limit."""
        if over := [figure.name for figure in figures if figure.is_too_high]:
            return cls(Status.FAILED, f"over the limit: {'; '.join(over)}", advice, figures)
        return cls(Status.OK, detail, figures=figures)


def examined(examine: Callable[[], Finding], advice: str = "") -> Finding:
    """Viveka's own errors mostly say what to do, and need no `advice`."""
    try:
        return examine()
    except VivekaError as error:
        return Finding(Status.FAILED, str(error), advice)
    except Exception as error:  # a broken driver or library fails in many ways
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(*Path(frame.filename).parts[-2:])}:{frame.lineno}"
        detail = f"{type(error).__name__} at {place}: {one_line(str(error))}"
        advice = INSTALL if isinstance(error, ImportError) else advice or REPORT
        return Finding(Status.FAILED, detail, advice)
