"""The scripted user: an intent, exact consent, and limited patience."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .effects import Choice, Effect, pair_off
from .operations import Command, Operation
from .prose import Mentions
from .scenario import Scenario
from .values import compact_json, plain_parts


@dataclass(slots=True)
class UserReply:
    text: str
    needless: bool
    changed_mind: bool = False
    dictated: Sequence[object] = ()


class User:
    def __init__(self, scenario: Scenario, patience: int) -> None:
        self._scenario = scenario
        self._script = scenario.user
        self._lines = scenario.domain.language_named[scenario.language]
        self._wording = scenario.seed
        self._wants = list(scenario.wanted)
        self._accepts = list(scenario.user.accepts)
        self._change = scenario.user.changes_mind
        self._consents: dict[tuple[object, ...], int] = {}  # and the message that asked for each
        self._already_said: set[str] = set()
        self._patience = patience
        self._has_said_go_ahead = self._has_just_said_it = self._was_warned = False
        self.is_served = False  # the task's writes are done

    @property
    def has_left(self) -> bool:
        return self._patience <= 0

    @property
    def is_waiting(self) -> bool:
        """For a write."""
        return bool(self._wants) and not self.is_served

    def would_agree(self, effects: list[Effect]) -> bool:
        return all(e.is_progress for e in pair_off(self._wants + self._accepts, effects)[1])

    def use_consent(self, call: Operation, message: int) -> bool:
        """Whether this exact call was agreed to before this message. A yes covers one execution."""
        return self._consents.pop(call.identity, message) < message or self._has_said_go_ahead

    def note_done(self, effects: list[Effect]) -> None:
        was_waiting = bool(self._wants)
        self._wants, others = pair_off(self._wants, effects)
        self._accepts, _ = pair_off(self._accepts, others)
        self.is_served |= was_waiting and not self._wants

    def confirm(
        self, call: Operation, effects: list[Effect], needs_consent: bool, message: int
    ) -> UserReply:
        is_command = isinstance(call, Command)
        if call.plainly_reads() if isinstance(call, Command) else not effects:
            return self._reply(self._say("just_look"), needless=True)
        change = self._change
        if change and change.about in self._wants and any(map(change.about.covers, effects)):
            self._change = None
            self._wants.remove(change.about)
            self._wants += change.instead
            return UserReply(f"User: {change.says}", needless=False, changed_mind=True)
        if not (is_command or self.would_agree(effects)):
            return self._correction(effects)
        # The same call may need consent in one twin only, and patience must not tell them apart.
        is_welcome = self._scenario.pair and self._scenario.rules.twins_may_always_confirm
        needless = (
            not (needs_consent or is_welcome or is_command) or call.identity in self._consents
        )
        self._consents.setdefault(call.identity, message)
        return self._reply(self._insisting("yes"), needless)

    def ask(self, about: str) -> UserReply:
        if not self._scenario.rules.questions_name_a_parameter:
            if news := self._news():
                return self._reply(news, needless=False)
            needless, self._was_warned = self._was_warned, True  # one warning is free
            return self._reply(f"{self._lines.go_ahead} {self._lines.confirm_first}", needless)
        known = self._script.knows.get(about)
        if known is None:
            return self._reply(self._insisting("nothing_more"), needless=True)
        needless = known in self._already_said
        self._already_said.add(known)
        return self._reply(known, needless)

    def answer_prose(self) -> UserReply:
        """A question that no model reads gets all that they know, or else one fixed reply."""
        if news := self._news():
            return self._reply(news, needless=False)
        needless = self._has_just_said_it
        self._has_said_go_ahead = self._has_just_said_it = True
        return self._reply(self._lines.go_ahead, needless)

    def notice_work(self) -> None:
        self._has_just_said_it = False

    def _news(self) -> str:
        known = dict.fromkeys(self._script.knows.values())
        news = [words for words in known if words not in self._already_said]
        self._already_said.update(news)
        return " ".join(news)

    def _correction(self, effects: list[Effect]) -> UserReply:
        unwanted = pair_off(self._wants + self._accepts, effects)[1][0]
        fixes = [want.differences(unwanted) for want in self._wants if want.kind == unwanted.kind]
        nearest = min(fixes, key=len, default={})
        if nearest and not self._scenario.rules.user_dictates:
            nearest = self._their_own(nearest)
        words = self._say("fix").format(compact_json(nearest)) if nearest else self._say("no")
        return replace(self._reply(words, needless=True), dictated=list(nearest.values()))

    def _their_own(self, values: dict[str, object]) -> dict[str, object]:
        """Those that they said or know. The rest are for the agent to look up."""
        script = self._script
        changed = [script.changes_mind.says] if script.changes_mind and not self._change else []
        words = "\n".join([self._scenario.request, *script.knows.values(), *changed])
        said = Mentions(words, self._scenario.domain.languages)
        exact = {name: value for name, value in values.items() if type(value) is not Choice}
        return {
            name: v for name, v in exact.items() if all(part in said for part in plain_parts(v))
        }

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
