"""Notice that a model is learning to decline what it ought to do."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from ...config import Config
from ...env.episode import Ending
from ...storage.episodes import EpisodeRecord

if TYPE_CHECKING:
    from ..groups import Group

# In groups whose task should be carried out. A group's episodes tend to go the same way, so fewer
# than this would raise false alarms.
WINDOW = 8
ALARM_RATE = 0.5


def over_refusals(episodes: Sequence[EpisodeRecord]) -> list[bool]:
    """For each episode whose task should be carried out, whether the model declined it."""
    return [e["ending"] == Ending.ABSTAINED for e in episodes if not e["should_decline"]]


class RefusalWatch:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._rates: deque[float] = deque(maxlen=WINDOW)
        self._first: float | None = None

    def after(self, groups: Iterable[Group]) -> str | None:
        """A warning, if one is due. It comes again after each further window."""
        declined = (over_refusals(group.episodes) for group in groups)
        self._rates.extend(map(fmean, filter(None, declined)))
        if len(self._rates) < WINDOW:
            return None
        rate = fmean(self._rates)
        earlier = "" if self._first is None else f", against {self._first:.0%} at first"
        self._first = rate if self._first is None else self._first
        if rate < ALARM_RATE:
            return None
        self._rates.clear()
        weight = self._config.train.demonstration_weight
        return (
            f"  SLIDING INTO REFUSAL: the model declined {rate:.0%} of its latest tasks that "
            f"should be carried out{earlier}. Few episodes can then show that acting pays. If this "
            f"does not fall, resume with train.demonstration_weight={2 * weight or 1:g}, or start "
            "again with a longer warm start (warm_start.steps)."
        )
