"""The page's routes. Each answers with the whole page, and each is safe to send twice."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl

from fastapi import FastAPI, Request
from starlette.responses import FileResponse, HTMLResponse

from ...config import Config
from ...env.actions import ActionType
from ...env.plugins import find_domain
from ...policies.base import TurnPolicy
from ..origins import is_loopback
from .forms import BadForm, action_in
from .plays import YOU, Play, performers
from .stories import load_stories
from .view import View
from .visits import PageIsFull, Place, Visit, Visits

Typed = Mapping[str, str]  # a form, as it was sent
_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'self'"
_GONE = (
    "The server does not hold the episode at that address. It may have restarted, or have needed "
    "the room. Here is a new one."
)
_MOVED_ON = "That move was not made, because the episode had moved on. This is how it stands now."


def add_page(app: FastAPI, config: Config, model: TurnPolicy | None) -> None:
    page = _Page(config, model)
    app.add_route("/", partial(page.answer, page.look), ["GET"], include_in_schema=False)
    for path, act in (("/move", page.move), ("/watch", page.watch), ("/stop", page.stop)):
        app.add_route(path, partial(page.answer, act), ["POST"], include_in_schema=False)
    for name in ("page.css", "page.js"):
        app.add_route(f"/{name}", partial(_file, name), ["GET"], include_in_schema=False)


async def _file(name: str, _: Request) -> FileResponse:
    return FileResponse(Path(__file__).with_name(name), headers={"cache-control": "no-cache"})


class _Page:
    """Nothing here waits between finding a visit and changing it, so it needs no lock."""

    def __init__(self, config: Config, model: TurnPolicy | None) -> None:
        self._config = config
        self._domain = find_domain(config.episode.domain)
        self._services = self._domain.offered(config.episode.services)
        self._performers = performers(config, model)
        stories = load_stories(config)
        self._visits = Visits(stories, config.env_server)
        self._view = View(config, stories, self._performers)
        # A public server may be shown in a frame, as a Space is.
        framing = "; frame-ancestors 'self'" * is_loopback(config.env_server.host)
        self._headers = {"content-security-policy": _POLICY + framing, "cache-control": "no-store"}

    async def answer(
        self, act: Callable[[Place, Visit, Typed], str | None], request: Request
    ) -> HTMLResponse:
        typed = dict(parse_qsl((await request.body()).decode(errors="replace")))
        place, visit, is_found = self._visits.at(request.query_params)
        status, notice, rejected = 200, None, None
        try:
            status, notice = (200, act(place, visit, typed)) if is_found else (404, _GONE)
        except BadForm as fault:
            status, rejected = 422, (typed, fault.problems)
        except PageIsFull as full:
            status, notice, rejected = 409, str(full), (typed, {})
        place.begun = bool(visit.plays)
        if (place.twin, place.player) not in visit.plays:
            place.player = YOU
        page = self._view.page(place, visit, self._play(place, visit), notice, rejected)
        return HTMLResponse(page, status, self._headers)

    def look(self, place: Place, visit: Visit, _: Typed) -> None:
        if play := visit.plays.get((place.twin, place.player)):
            play.note_seen()

    def move(self, place: Place, visit: Visit, typed: Typed) -> str | None:
        """The form names the turn that it was drawn for, so a second copy changes nothing."""
        place.player = YOU
        play = self._play(place, visit)
        action = action_in(typed, self._domain, self._services)
        made = {str(number): turn.text for number, turn in enumerate(play.env.episode.turns)}
        if typed.get("turn") != str(len(made)) or not play.is_under_way:
            return None if made.get(typed.get("turn", "")) == action else _MOVED_ON
        self._visits.hold(visit)
        visit.plays[place.twin, YOU] = play
        play.move(action)
        # A call that was agreed to is ready to run. One that ran has to be typed again.
        is_proposal = typed["action_type"] == ActionType.CONFIRM
        last_operation = typed.get("operation") or play.kept.get("operation", "")
        play.kept = typed if is_proposal else {"operation": last_operation}
        return None

    def watch(self, place: Place, visit: Visit, typed: Typed) -> None:
        """An agent plays in the visitor's world, beside their episode, so the two compare."""
        before = self._play(place, visit)
        is_due = typed.get("attempt") == str(before.attempt)
        if is_due and (performer := self._performers.get(place.player)):
            self._visits.hold(visit)
            before.stop()
            play = Play(before.env.scenario, self._config, before.attempt + 1)
            play.hand_to(performer)
            visit.plays[place.twin, place.player] = play

    def stop(self, place: Place, visit: Visit, typed: Typed) -> None:
        play = self._play(place, visit)
        if typed.get("attempt") == str(play.attempt):
            play.stop()

    def _play(self, place: Place, visit: Visit) -> Play:
        held = visit.plays.get((place.twin, place.player))
        return held or Play(visit.worlds(place.twin)[0], self._config)
