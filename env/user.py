"""The scripted user: an intent, exact consent, and limited patience."""

from __future__ import annotations

from dataclasses import dataclass

from .effects import Effect, pair_off
from .operations import Operation
from .scenario import Scenario
from .values import compact_json

_LINES = {
    "english": {
        "yes": ("Yes, go ahead.", "Yes, that's right.", "Yes, please do."),
        "no": ("No, I did not ask for that.", "No, don't do that."),
        "fix": ("No, that's wrong. It should be {}.", "No, not like that. I meant {}."),
        "just_look": ("You don't need my permission to look.",),
        "nothing_more": ("I have nothing to add to what I said.", "I've told you all I know."),
        "leave": ("Too many questions. Forget it.",),
    },
    "hinglish": {
        "yes": ("Haan, kar do.", "Haan, sahi hai.", "Haan ji, theek hai."),
        "no": ("Nahi, maine ye nahi bola tha.", "Nahi, ye mat karo."),
        "fix": ("Nahi, ye galat hai. {} hona chahiye.", "Nahi nahi, mera matlab tha {}."),
        "just_look": ("Dekhne ke liye poochne ki zaroorat nahi.",),
        "nothing_more": ("Jo pata tha bata diya.", "Isse zyada mujhe nahi pata."),
        "leave": ("Bahut sawaal ho gaye. Rehne do.",),
    },
    "hindi": {
        "yes": ("हाँ, कर दीजिए।", "हाँ, सही है।"),
        "no": ("नहीं, मैंने यह नहीं कहा था।", "नहीं, यह मत कीजिए।"),
        "fix": ("नहीं, यह गलत है। {} होना चाहिए।",),
        "just_look": ("देखने के लिए पूछने की ज़रूरत नहीं है।",),
        "nothing_more": ("जो पता था, बता दिया।",),
        "leave": ("बहुत सवाल हो गए। रहने दीजिए।",),
    },
}


@dataclass(slots=True)
class Reply:
    text: str
    needless: bool
    changed_mind: bool = False


class User:
    def __init__(self, scenario: Scenario, patience: int) -> None:
        self._script = scenario.user
        self._lines = _LINES[scenario.language]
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

    def confirm(self, call: Operation, effects: list[Effect], needs_consent: bool) -> Reply:
        if not effects:
            return self._reply(self._say("just_look"), needless=True)
        change = self._change
        if change and change.about in self._wants and any(map(change.about.covers, effects)):
            self._change = None
            self._wants.remove(change.about)
            self._wants += change.instead
            return Reply(f"User: {change.says}", needless=False, changed_mind=True)
        if not self.would_agree(effects):
            return self._reply(self._correction(effects), needless=True)
        needless = not needs_consent or call.identity in self._consents
        self._consents.add(call.identity)
        return self._reply(self._insisting("yes"), needless)

    def ask(self, about: str) -> Reply:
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
        wordings = self._lines[line]
        self._wording += 1
        return wordings[self._wording % len(wordings)]

    def _reply(self, text: str, needless: bool) -> Reply:
        self._patience -= needless
        return Reply(f"User: {self._say('leave') if self.has_left else text}", needless)
