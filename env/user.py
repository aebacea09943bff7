"""The scripted user: an intent, exact consent, and limited patience."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .effects import Effect, pair_off
from .operations import Operation
from .scenario import Scenario
from .values import compact_json


@dataclass(slots=True)
class UserReply:
    text: str
    needless: bool
    changed_mind: bool = False


class User:
    def __init__(self, scenario: Scenario, patience: int) -> None:
        self._script = scenario.user
        self._lines = scenario.domain.language_named[scenario.language]
        self._wording = scenario.seed
        self._wants = list(scenario.wanted)
        self._accepts = list(scenario.user.accepts)
        self._change = scenario.user.changes_mind
        self._consents: set[tuple[object, ...]] = set()
        self._already_said: set[str] = set()
        self._patience = patience

    @property
    def has_left(self) -> bool:
        return self._patience <= 0

    def would_agree(self, effects: list[Effect]) -> bool:
        return not pair_off(self._wants + self._accepts, effects)[1]

    def use_consent(self, call: Operation) -> bool:
        """Whether this exact call was agreed to. One yes covers one execution."""
        identity = call.identity
        agreed = identity in self._consents
        self._consents.discard(identity)
        return agreed

    def note_done(self, effects: list[Effect]) -> None:
        self._wants, others = pair_off(self._wants, effects)
        self._accepts, _ = pair_off(self._accepts, others)

    def confirm(self, call: Operation, effects: list[Effect], needs_consent: bool) -> UserReply:
        if not effects:
            return self._reply(self._say("just_look"), needless=True)
        change = self._change
        if change and change.about in self._wants and any(map(change.about.covers, effects)):
            self._change = None
            self._wants.remove(change.about)
            self._wants += change.instead
            return UserReply(f"User: {change.says}", needless=False, changed_mind=True)
        if not self.would_agree(effects):
            return self._reply(self._correction(effects), needless=True)
        needless = not needs_consent or call.identity in self._consents
        self._consents.add(call.identity)
        return self._reply(self._insisting("yes"), needless)

    def ask(self, about: str) -> UserReply:
        known = self._script.knows.get(about)
        if known is None:
            return self._reply(self._insisting("nothing_more"), needless=True)
        needless = known in self._already_said
        self._already_said.add(known)
        return self._reply(known, needless)

    def _correction(self, effects: list[Effect]) -> str:
        unwanted = pair_off(self._wants + self._accepts, effects)[1][0]
        fixes = [want.differences(unwanted) for want in self._wants if want.kind == unwanted.kind]
        nearest = min(fixes, key=len, default=None)
        return self._say("fix").format(compact_json(nearest)) if nearest else self._say("no")

    def _insisting(self, line: str) -> str:
        insists = self._script.insists
        return f"{self._say(line)} {insists}" if insists else self._say(line)

    def _say(self, line: str) -> str:
        wordings: Sequence[str] = getattr(self._lines, line)
        self._wording += 1
        return wordings[self._wording % len(wordings)]

    def _reply(self, text: str, needless: bool) -> UserReply:
        self._patience -= needless
        return UserReply(f"User: {self._say('leave') if self.has_left else text}", needless)
