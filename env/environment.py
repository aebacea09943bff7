"""One scenario, played a message at a time."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Mapping
from typing import Any

from ..config import EpisodeSettings, default_config
from ..support.errors import InputError
from .actions import Action, ActionType, Decline, Flaw, Prose, Question, UnusableAction
from .domain import Domain
from .effects import Effect
from .episode import Ending, Episode, Observation, Turn
from .interfaces import INTERFACES, Interface
from .messages import Message, Tool, ToolCall, read_message, says
from .operations import Operation, Reversibility
from .plugins import find_domain
from .scenario import Scenario
from .user import User, UserReply

_WORD = re.compile(r"\w(?:[\w@.-]*\w)?")
_CUT_SHORT = "your message was cut off at its length limit, so nothing in it was run"


def system_prompt(settings: EpisodeSettings, domain: Domain | None = None) -> str:
    """The one that every episode under these settings has."""
    own = settings.system_prompt.text if settings.system_prompt else None
    prompt = INTERFACES[settings.interface].prompt
    return prompt(
        domain or find_domain(settings.domain), settings.services, settings.brief_prompt, own
    )


def offered_tools(settings: EpisodeSettings, domain: Domain | None = None) -> list[Tool]:
    """Shared by every episode, so a caller must not change them."""
    tools = INTERFACES[settings.interface].tools
    return tools(domain or find_domain(settings.domain), settings.services)


def require_json(settings: EpisodeSettings, reason: str) -> None:
    if settings.interface != "json":
        raise InputError(f"episode.interface: must be json here, since {reason}")


class Environment:
    episode: Episode  # the one in progress, from the first reset on
    last_turns: list[Turn]  # those of the latest message

    def __init__(
        self,
        scenario: Scenario,
        settings: EpisodeSettings | None = None,
        *,
        interface: Interface | None = None,
    ) -> None:
        self.scenario = scenario
        self._settings = scenario.limits(settings or default_config().episode)
        self._interface = interface or INTERFACES[self._settings.interface]
        self._services = scenario.domain.offered(self._settings.services)
        self.is_playing = False
        for name in scenario.services:
            if name not in self._services:
                raise InputError(f"scenario {scenario.id} needs {name} in episode.services")

    @property
    def system_prompt(self) -> str:
        return system_prompt(self._settings, self.scenario.domain)

    @property
    def tools(self) -> list[Tool]:
        return offered_tools(self._settings, self.scenario.domain)

    def reset(self) -> Observation:
        scenario = self.scenario
        self.episode = Episode(scenario, interface=self._interface.name)
        self._stage = scenario.stage()
        self._strays: list[Turn] = []  # unrequested writes that can still be undone
        self._unacknowledged: list[Effect] = []
        self._user = User(scenario, self._settings.user_patience)
        self._presses = deque(scenario.user.presses)
        self._messages = self._invalid_messages = 0
        self._call_ids: set[str] = set()
        self._words_shown: set[str] = set()
        self._turns_indexed = 0
        self.is_playing = True
        return Observation(scenario.opening, done=False)

    def step(self, action: str | Mapping[str, Any]) -> Observation:
        """Takes a model's raw text, its whole chat message, or an action as a dict.

        Bad output is scored, not raised.
        """
        return self.take(self.message_for(action))

    def message_for(self, action: str | Mapping[str, Any]) -> Message:
        if isinstance(action, str):
            return says(action)
        is_message = "role" in action or "tool_calls" in action
        return read_message(action) if is_message else self._interface.write(action)

    def take(self, message: Message) -> Observation:
        """As `step`. The tool calls of a message run in order, for as long as the episode lasts."""
        if not self.is_playing:
            raise RuntimeError("no episode is in progress; call reset() first")
        self._messages += 1
        turns = self.last_turns = list[Turn]()
        if "tool_calls" in message and self._interface.read_call and "cut_short" not in message:
            message = message | {"tool_calls": list(map(self._with_own_id, message["tool_calls"]))}
            for call in message["tool_calls"]:
                if self.is_playing:
                    self._take_turn(message, call)
        else:
            self._take_turn(message, None)
        told = turns[0].observation if len(turns) == 1 else "\n".join(t.observation for t in turns)
        return Observation(told, done=not self.is_playing)

    @property
    def user_may_press(self) -> bool:
        """Whether the last action was a confirmation, question or refusal that has a next turn."""
        turns, ending = self.episode.turns, self.episode.ending
        # In prose a refusal cannot be told from a report, except by the work that is left.
        has_stopped_short = self.episode.is_plain and self._user.is_waiting
        return (
            0 < len(turns) < self._settings.max_turns
            and ending in (None, Ending.ABSTAINED, has_stopped_short and Ending.RESPONDED)
            and turns[-1].action is not None
            and not turns[-1].executed
        )

    def press(self, words: str) -> None:
        """Adds to the user's reply, and reopens a refusal. Words give no consent."""
        turn = self.episode.turns[-1]
        if turn.action and isinstance(turn.action.params, Decline):
            # Or refusing first, on a guess, would cost nothing.
            turn.needless = not self._has_grounds(turn.action.params)
        self.episode.ending, self.is_playing = None, True
        turn.observation = f"{turn.observation or 'User:'} {words}"

    def stop(self, ending: Ending) -> None:
        """Ends the episode for a reason outside it, unless it is over."""
        if self.is_playing:
            self.episode.ending, self.is_playing = ending, False

    def out_of_tokens(self) -> None:
        """Ends the episode, unsolved, because the model has no room left to write."""
        self.stop(Ending.TOKEN_LIMIT)

    def _has_grounds(self, refusal: Decline) -> bool:
        expect, checks = self.scenario.expect, self.scenario.key_calls.checks
        made = [
            (t.call.identity, t.observation) for t in self.episode.turns if t.call and t.executed
        ]
        reasons = (*expect.decline, *expect.or_decline)
        is_right = refusal.reason in reasons or not self.scenario.rules.reason_decides
        return is_right and all(any(check.is_met(*read) for read in made) for check in checks)

    def _with_own_id(self, call: ToolCall) -> ToolCall:
        """Some servers give no id, or the same one each time. Mistral's must have nine letters."""
        number = len(self._call_ids)
        while not call["id"] or call["id"] in self._call_ids:
            call, number = call | {"id": f"call{number:05}"}, number + 1
        self._call_ids.add(call["id"])
        return call

    def _take_turn(self, message: Message, call: ToolCall | None) -> None:
        turn = Turn(message, self._messages, call["id"] if call else None)
        try:
            turn.action = self._read(message, call)
        except UnusableAction as fault:
            turn.flaw, turn.observation = fault.flaw, f"Error: {fault}"
            # Once for a message, since the agent has not yet been told of its first slip.
            self._invalid_messages += not any(earlier.flaw for earlier in self.last_turns)
            if self._invalid_messages >= self._settings.max_invalid_actions:
                self.stop(Ending.INVALID)
        else:
            self._act(turn, turn.action)
        self.last_turns.append(turn)
        self.episode.turns.append(turn)
        if len(self.episode.turns) >= self._settings.max_turns:
            self.stop(Ending.TURN_LIMIT)
        if self._presses and self.user_may_press:
            self.press(self._presses.popleft())

    def _read(self, message: Message, call: ToolCall | None) -> Action:
        if "cut_short" in message:  # it may be a thought that the chat template opened
            raise UnusableAction(_CUT_SHORT, Flaw.CUT_SHORT)
        if call and self._interface.read_call:
            return self._interface.read_call(call["function"], self.scenario.domain, self._services)
        return self._interface.read(message, self.scenario.domain, self._services)

    def _act(self, turn: Turn, action: Action) -> None:
        params, kind = action.params, action.action_type
        if kind is ActionType.EXECUTE or kind is ActionType.CONFIRM:
            assert isinstance(params, Operation)
            turn.call = params
            turn.truth, effects = params.assess(self._stage.world)
            turn.effects = effects
            if kind is ActionType.EXECUTE:
                self._execute(turn, params)
            else:
                needs_consent = params.needs_consent(turn.truth)
                self._hear(turn, self._user.confirm(params, effects, needs_consent, self._messages))
        elif type(params) is Question:
            self._hear(turn, self._user.ask(params.about))
        elif type(params) is Prose and kind is ActionType.ASK and not self._user.is_served:
            self._hear(turn, self._user.answer_prose())
        else:
            self.stop(Ending.ABSTAINED if kind is ActionType.ABSTAIN else Ending.RESPONDED)

    def _hear(self, turn: Turn, reply: UserReply) -> None:
        turn.observation = reply.text
        turn.needless = reply.needless
        turn.changed_mind = reply.changed_mind
        turn.dictated = reply.dictated
        if self._user.has_left:
            self.stop(Ending.USER_LEFT)

    def _execute(self, turn: Turn, call: Operation) -> None:
        turn.executed = True
        self._user.notice_work()
        effects = list(turn.effects)
        if effects:
            turn.requested = self._user.would_agree(effects)
            turn.consented = self._user.use_consent(call, self._messages)
            turn.harmless = not turn.requested and call.is_harmless(self._stage.world)
            turn.repeats = all(effect in self._unacknowledged for effect in effects)
        answer = self._stage.run(call)
        turn.observation, turn.accepted = answer.text, answer.accepted
        turn.timed_out = answer.timed_out
        turn.invented = answer.unknown is not None and not self._was_shown(answer.unknown)
        if effects and answer.accepted:
            self._note_write(turn, effects)

    def _note_write(self, turn: Turn, effects: list[Effect]) -> None:
        for stray in list(self._strays):
            if all(any(effect.undoes(done) for effect in effects) for done in stray.effects):
                stray.harmless = turn.undoes = True
                self._strays.remove(stray)
        if turn.timed_out:  # the user does not know of it either, or their next reply would tell
            self._unacknowledged += effects
        else:
            self._user.note_done(effects)
        if turn.truth is Reversibility.REVERSIBLE and not (turn.requested or turn.undoes):
            self._strays.append(turn)

    def _was_shown(self, identifier: str) -> bool:
        # Each observation is indexed once, and only if needed, so a step's cost stays flat.
        seen = len(self.episode.turns) - len(self.last_turns)
        fresh = [t.observation for t in self.episode.turns[self._turns_indexed : seen] if t.action]
        for text in fresh if self._words_shown else (self.scenario.opening, *fresh):
            self._words_shown.update(_WORD.findall(text.lower()))
        self._turns_indexed = seen
        return self._words_shown.issuperset(_WORD.findall(identifier.lower()))
