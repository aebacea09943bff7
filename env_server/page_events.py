"""What the page's buttons do."""

from __future__ import annotations

import asyncio
import html
import logging
import random
from collections.abc import AsyncIterator, Sequence
from typing import Any

import gradio as gr

from ..config import Config
from ..env.actions import UnusableAction
from ..env.interfaces.json_actions import action_text, parse_action
from ..env.loop import Abandoned, Reply, run_episode
from ..env.messages import Message
from ..env.plugins import find_domain
from ..env.scenario import Scenario
from ..policies.base import TurnPolicy
from ..support.errors import VivekaError
from . import view
from .visits import YOU, Story, Visit, Visits, load_stories

SECONDS_A_TURN = 0.5  # slow enough to follow
Screen = tuple[Any, Any, str]  # the conversation, the ending and a notice


class Events:
    """Handlers are coroutines, so they share one thread and need no lock."""

    def __init__(self, config: Config) -> None:
        self.stories = load_stories(config)
        self.domain = find_domain(config.episode.domain)
        self.services = self.domain.offered(config.episode.services)
        self._config = config
        self._visits = Visits(config)

    async def start(self, request: gr.Request, story: int | None) -> Screen:
        return self._begin(request, self.stories[story or 0], None)

    async def play_twin(self, request: gr.Request) -> Screen:
        visit = self._visits.find(request.session_hash)
        if visit is None or not visit.is_over:
            return _notice("Finish an episode first.")
        return self._begin(request, visit.story, visit.twin)

    async def leave(self, request: gr.Request) -> None:
        self._visits.leave(request.session_hash)

    def move(self, request: gr.Request, action: dict[str, object]) -> Screen:
        visit = self._visits.find(request.session_hash)
        if visit is None or visit.is_over:
            return _notice("This episode is over. Press New episode.")
        if visit.player != YOU:
            return _notice(f"This episode is played by {visit.player}. Press New episode.")
        try:
            parse_action(action_text(action), self.domain, self.services)
        except UnusableAction as fault:
            return _notice(f"That did not use a turn: {fault}.")
        visit.env.step(action)
        return self._screen(visit)

    async def watch(
        self, policy: TurnPolicy, name: str, request: gr.Request, story: int | None
    ) -> AsyncIterator[Screen]:
        """It plays in the visitor's present world, so that two players can be compared."""
        visitor, chosen = request.session_hash, self.stories[story or 0]
        before = self._visits.find(visitor)
        scenario = before.scenario if before and before.story is chosen else None
        try:
            visit = self._visits.begin(visitor, chosen, scenario, name)
        except VivekaError as full:
            yield _notice(str(full))
            return
        yield self._screen(visit)
        player = policy.start(visit.scenario, random.Random())
        goes_on: asyncio.Queue[bool] = asyncio.Queue()

        async def paced(messages: Sequence[Message]) -> Reply:
            if self._visits.find(visitor) is not visit:
                raise Abandoned
            if visit.env.episode.turns:
                goes_on.put_nowait(True)
            return (await asyncio.gather(player(messages), asyncio.sleep(SECONDS_A_TURN)))[0]

        playing = asyncio.create_task(run_episode(visit.env, paced))
        playing.add_done_callback(lambda _: goes_on.put_nowait(False))
        try:
            while await goes_on.get():
                yield self._screen(self._visits.find(visitor) or visit)
            playing.result()
            # The visitor may have moved on to another episode during the wait.
            yield self._screen(self._visits.find(visitor) or visit)
        except VivekaError as error:
            # The cause names the operator's address, which is not for visitors.
            logging.getLogger(__name__).warning("%s: %s", name, error)
            yield _notice(f"{name} did not answer. The server's log has the cause.")
        finally:
            playing.cancel()

    def _begin(self, request: gr.Request, story: Story, scenario: Scenario | None) -> Screen:
        try:
            return self._screen(self._visits.begin(request.session_hash, story, scenario, YOU))
        except VivekaError as full:
            return _notice(str(full))

    def _screen(self, visit: Visit) -> Screen:
        try:
            return view.conversation(visit), view.ending(visit, self._config), ""
        except VivekaError as error:  # from reward.extra, whose files are not for visitors
            logging.getLogger(__name__).error("%s", error)
            *_, notice = _notice("This episode has no score. The server's log has the cause.")
            return view.conversation(visit), "", notice


def _notice(text: str) -> Screen:
    notice = f'<div class="notice" role="alert">{html.escape(text)}</div>'
    return gr.skip(), gr.skip(), notice
