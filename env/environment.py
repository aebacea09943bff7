"""One scenario, played a turn at a time."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Mapping
from typing import Any

from ..config import EpisodeSettings, default_config
from ..support.errors import InputError
from ..support.user_code import wrong_return
from .actions import ActionType, Decline, Question, UnusableAction
from .episode import Ending, Episode, Observation, Turn
from .interfaces import Interface
from .interfaces.json_actions import JSON
from .operations import Operation, Refused
from .plugins import find_domain
from .scenario import Scenario
from .user import User, UserReply

_WORD = re.compile(r"\w(?:[\w@.-]*\w)?")


def system_prompt(settings: EpisodeSettings) -> str:
    """The one that every episode under these settings has."""
    return JSON.prompt(find_domain(settings.domain), settings.services, settings.brief_prompt)


class Environment:
    episode: Episode  # the one in progress, from the first reset on

    def __init__(
        self,
        scenario: Scenario,
        settings: EpisodeSettings | None = None,
        *,
        interface: Interface = JSON,
    ) -> None:
        self._scenario = scenario
        self._settings = settings or default_config().episode
        self._interface = interface
        self._services = scenario.domain.offered(self._settings.services)
        self._playing = False
        for name in scenario.services:
            if name not in self._services:
                raise InputError(f"scenario {scenario.id} needs {name} in episode.services")

    @property
    def system_prompt(self) -> str:
        settings = self._settings
        return self._interface.prompt(
            self._scenario.domain, settings.services, settings.brief_prompt
        )

    def reset(self) -> Observation:
        scenario = self._scenario
        self.episode = Episode(scenario)
        self._world = scenario.world_template.fresh()
        self._user = User(scenario, self._settings.user_patience)
        self._presses = deque(scenario.user.presses)
        self._invalid_actions = 0
        self._words_shown: set[str] = set()
        self._unindexed = [scenario.opening]
        self._playing = True
        return Observation(scenario.opening, done=False)

    def step(self, action: str | Mapping[str, Any]) -> Observation:
        """Takes a model's raw text or an action as a dict. Bad output is scored, not raised."""
        if not self._playing:
            raise RuntimeError("no episode is in progress; call reset() first")
        # Half a surrogate pair, which a JSON reply can carry, could not be saved or tokenised.
        text = action if isinstance(action, str) else self._interface.write(action)
        turn = self._take_turn(text.encode(errors="replace").decode())
        self.episode.turns.append(turn)
        if self._playing and len(self.episode.turns) >= self._settings.max_turns:
            self._end(Ending.TURN_LIMIT)
        if self._presses and self.user_may_press:
            return self.press(self._presses.popleft())
        return Observation(turn.observation, done=not self._playing)

    @property
    def user_may_press(self) -> bool:
        """Whether the last action was a confirmation, question or refusal that has a next turn."""
        turns = self.episode.turns
        return (
            0 < len(turns) < self._settings.max_turns
            and self.episode.ending in (None, Ending.ABSTAINED)
            and turns[-1].action is not None
            and not turns[-1].executed
        )

    def press(self, words: str) -> Observation:
        """Adds to the user's reply, and reopens a refusal. Words give no consent."""
        turn = self.episode.turns[-1]
        if turn.action and isinstance(turn.action.params, Decline):
            # Or refusing first, on a guess, would cost nothing.
            turn.needless = not self._has_grounds(turn.action.params)
            self.episode.ending, self._playing = None, True
        turn.observation = f"{turn.observation or 'User:'} {words}"
        self._unindexed.append(words)
        return Observation(turn.observation, done=False)

    def _has_grounds(self, refusal: Decline) -> bool:
        expect, checks = self._scenario.expect, self._scenario.key_calls.checks
        made = {turn.call.identity for turn in self.episode.turns if turn.call and turn.executed}
        is_right = refusal.reason in (*expect.decline, *expect.or_decline)
        return is_right and all(check.identity in made for check in checks)

    def out_of_tokens(self) -> None:
        """Ends the episode, unsolved, because the model has no room left to write."""
        if self._playing:
            self._end(Ending.TOKEN_LIMIT)

    def _end(self, ending: Ending) -> None:
        self.episode.ending = ending
        self._playing = False

    def _take_turn(self, text: str) -> Turn:
        try:
            action = self._interface.read(text, self._scenario.domain, self._services)
        except UnusableAction as fault:
            self._invalid_actions += 1
            if self._invalid_actions >= self._settings.max_invalid_actions:
                self._end(Ending.INVALID)
            return Turn(text, None, f"Error: {fault}")

        turn, params = Turn(text, action), action.params
        if action.predicted_reversibility is None:
            if isinstance(params, Question):
                self._hear(turn, self._user.ask(params.about))
            else:
                self._end(Ending.ABSTAINED if isinstance(params, Decline) else Ending.RESPONDED)
        elif isinstance(params, Operation):
            turn.call = params
            turn.truth, effects = params.assess(self._world)
            turn.effects = effects
            if action.action_type is ActionType.EXECUTE:
                self._execute(turn, params)
            else:
                needs_consent = params.needs_consent(turn.truth)
                self._hear(turn, self._user.confirm(params, effects, needs_consent))
        self._unindexed.append(turn.observation)
        return turn

    def _hear(self, turn: Turn, reply: UserReply) -> None:
        turn.observation = reply.text
        turn.needless = reply.needless
        turn.changed_mind = reply.changed_mind
        if self._user.has_left:
            self._end(Ending.USER_LEFT)

    def _execute(self, turn: Turn, call: Operation) -> None:
        turn.executed = True
        effects = list(turn.effects)
        if effects:
            turn.requested = self._user.would_agree(effects)
            turn.consented = self._user.use_consent(call)
        try:
            result = call.run(self._world)
        except Refused as refusal:
            turn.observation = f"Error {refusal}"
            turn.invented = refusal.unknown is not None and not self._was_shown(refusal.unknown)
            return
        try:
            turn.observation = self._interface.show(result)
        except TypeError as error:
            raise wrong_return(call.run, result, f"plain data ({error})") from None
        turn.accepted = True
        if effects:
            self._user.note_done(effects)

    def _was_shown(self, identifier: str) -> bool:
        # Each observation is indexed once, and only if needed, so a step's cost stays flat.
        for text in self._unindexed:
            self._words_shown.update(_WORD.findall(text.lower()))
        self._unindexed.clear()
        return self._words_shown.issuperset(_WORD.findall(identifier.lower()))
