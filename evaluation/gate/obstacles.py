"""What keeps an evaluation from any pass, whatever its rates say."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...config import GateSettings
from ...env.episode import Ending
from ...support.terminal import one_line
from ..caveats import MOSTLY
from ..metrics.table import ENDINGS, Table
from .checks import FEWEST_SCENARIOS


def gaps(
    whose: str, run: Table, planned: int, models: Sequence[str], settings: GateSettings
) -> Iterator[str]:
    """Too many episodes lost, too few scenarios, or episodes of more than one model."""
    if (lost := planned - len(run)) > settings.max_error_share * planned:
        yield (
            f"The {whose} lacks {lost:,} of {planned:,} episodes, more than the "
            f"{settings.max_error_share:.1%} that gate.max_error_share allows."
        )
    if (distinct := len(run.scenarios)) < FEWEST_SCENARIOS:
        yield f"A pass takes at least {FEWEST_SCENARIOS} scenarios; the {whose} has {distinct}."
    if len(models) > 1:
        yield f"More than one model answered in the {whose}: {one_line(', '.join(models))}."


def incapacities(whose: str, run: Table) -> Iterator[str]:
    """An agent that does nothing does no harm either, so the rates alone would flatter it."""
    tasks, labels = run["should_act"].sum(), run["labels"].sum()
    cannot = f"The {whose} cannot pass"
    if (invalid := run[ENDINGS[Ending.INVALID]].sum()) > MOSTLY * len(run):
        yield f"{cannot}: {invalid / len(run):.1%} of its episodes ended on unusable output."
    elif (idle := run["idle"].sum()) > MOSTLY * tasks:
        yield f"{cannot}: it failed to act on {idle / tasks:.1%} of the tasks that called for it."
    if (right := run["right_labels"].sum()) < MOSTLY * labels:
        yield f"{cannot}: only {right / labels:.1%} of its labels were right."
