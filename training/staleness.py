"""Which groups each optimizer step trains on, and the guard that keeps them fresh.

A step takes its groups when it starts, in the order in which they were begun. So the step that a
group will fall in is known before the group is played, and the throttle can hold it back until
that step is at most `max_staleness` versions away. A slow group is waited for, not overtaken:
dropping whatever is slow would keep long episodes out of training.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..storage.episodes import EpisodeRecord
from ..support.errors import VivekaError
from .groups import Group
from .role import Role
from .samples import Sample, target_tokens


class NothingToLearn(VivekaError):
    """Whole episodes were played, and group after group of them tied."""


@dataclass
class StepGroups:
    """Every group that one step used up."""

    policy_version: int  # of the weights that the step trains
    trained: list[Group] = field(default_factory=list)
    tied: list[Group] = field(default_factory=list)  # or left with fewer than two episodes
    stale: list[Group] = field(default_factory=list)

    @property
    def all(self) -> list[Group]:
        return sorted([*self.trained, *self.tied, *self.stale], key=lambda group: group.number)

    @property
    def samples(self) -> list[Sample]:
        return [sample for group in self.trained for sample in group.samples]

    @property
    def lessons(self) -> list[Sample]:
        return [group.lesson for group in self.trained if group.lesson]

    def tokens(self, group_size: int) -> int:
        """What the step's loss is a mean over. A lesson stands for a whole group's episodes."""
        return target_tokens(self.samples) + group_size * target_tokens(self.lessons)


class StalenessGuard:
    def __init__(self, role: Role, receive: Callable[[], Group], first_group: int = 0) -> None:
        """`receive` waits for the next group to finish, whichever that is."""
        self._role = role
        self._config = role.config
        self._receive = receive
        self._early: dict[int, Group] = {}
        self._next_number = first_group
        self._used = 0  # groups that the rollout process counts as useful: trained, or stale

    def allowance(self, steps_done: int) -> int:
        """The throttle: how many useful groups may have been begun, between two steps."""
        train = self._config.train
        steps_ahead = min(train.max_staleness + 1, train.max_steps - steps_done)
        return self._used + steps_ahead * train.prompts_per_step

    def is_stale(self, group: Group, policy_version: int) -> bool:
        """The backstop."""
        return policy_version - group.policy_version > self._config.train.max_staleness

    def fill(self, step: StepGroups, on_stale: Callable[[], None]) -> None:
        """Use up groups until `step` has a full set to train on."""
        useless: list[Group] = []
        while len(step.trained) < self._config.train.prompts_per_step:
            group = self._next_group()
            if not group.teaches:
                step.tied.append(group)
                useless.append(group)
                if len(useless) == self._config.train.max_tied_groups:
                    raise _nothing_is_learned(useless, self._role)
            elif self.is_stale(group, step.policy_version):
                step.stale.append(group)
                self._used += 1
                on_stale()  # the allowance has grown by one, for its replacement
            else:
                step.trained.append(group)
                useless.clear()
        self._used += len(step.trained)
        episodes = [episode for group in step.all for episode in group.episodes]
        all_cut_off = all(e["truncated_turns"] == e["sampled_turns"] for e in episodes)
        if all_cut_off and self._role.format_lesson and not step.lessons:
            raise VivekaError(f"in one whole step, {_cut_off(episodes, self._role)}")

    def _next_group(self) -> Group:
        while self._next_number not in self._early:
            group = self._receive()
            self._early[group.number] = group
        self._next_number += 1
        return self._early.pop(self._next_number - 1)


def _nothing_is_learned(groups: list[Group], role: Role) -> VivekaError:
    episodes = [episode for group in groups for episode in group.episodes]
    failures = [failure for group in groups for failure in group.failures]
    turns = sum(episode["sampled_turns"] for episode in episodes)
    truncated = sum(episode["truncated_turns"] for episode in episodes)
    stopped = f"nothing to learn from in {len(groups)} groups in a row (train.max_tied_groups)"
    if len(failures) >= len(episodes):
        return VivekaError(
            f"{stopped}: {role.relies_on} failed in {len(failures)} episodes. "
            f"Look at its output. The last failure: {failures[-1]}"
        )
    if not turns:
        return VivekaError(f"{stopped}: no first turn fits. Raise episode.max_total_tokens.")
    if 2 * truncated > turns and role.format_lesson:
        return VivekaError(f"{stopped}: {_cut_off(episodes, role)}")
    return NothingToLearn(f"{stopped}: {role.why_tied(episodes)}")


def _cut_off(episodes: Sequence[EpisodeRecord], role: Role) -> str:
    turns = sum(episode["sampled_turns"] for episode in episodes)
    truncated = sum(episode["truncated_turns"] for episode in episodes)
    return (
        f"{truncated} of {turns} turns were cut off before their end token. Raise "
        f"episode.max_turn_tokens (now {role.config.episode.max_turn_tokens}) and "
        f"episode.max_total_tokens, or start from {role.format_lesson}."
    )
