"""What the server holds for each address: a request's worlds, and the episodes played in them."""

from __future__ import annotations

import random
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlencode

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from ...config import EnvServerSettings
from ...env.scenario import Scenario
from ...support.errors import VivekaError
from .plays import YOU, Play
from .stories import Story


class Place(BaseModel):
    """A page's address. It says nothing of which twin was drawn."""

    request: NonNegativeInt = 0
    visit: str = Field(default_factory=lambda: secrets.token_urlsafe(12), pattern=r"^[\w-]{16}$")
    begun: bool = False  # so that a visit which was lost is not taken for a new one
    twin: bool = False
    player: str = YOU

    def query(self, **changes: object) -> str:
        return "?" + urlencode(self.model_copy(update=changes).model_dump(exclude_defaults=True))


@dataclass(eq=False)
class Visit:
    name: str
    story: Story
    drawn: Scenario
    plays: dict[tuple[bool, str], Play] = field(default_factory=dict)  # by twin and player
    last_seen: float = 0

    def worlds(self, twin: bool) -> list[Scenario]:
        """The one that is played, and then its twin if it has one."""
        worlds = [self.drawn, *[one for one in self.story if one.id != self.drawn.id][:1]]
        return worlds[::-1] if twin else worlds


class PageIsFull(VivekaError):
    pass


class Visits:
    """A visit takes a slot from its first move, so merely opening the page holds nothing."""

    def __init__(self, stories: list[Story], settings: EnvServerSettings) -> None:
        self._stories = stories
        self._settings = settings
        self._secret = secrets.token_hex()
        self._held: dict[str, Visit] = {}

    def at(self, query: Mapping[str, str]) -> tuple[Place, Visit, bool]:
        """The flag is false if the address led nowhere, and a new visit stands in for it."""
        try:
            place, is_found = Place.model_validate(dict(query)), True
        except ValidationError:
            place, is_found = Place(), False
        if place.request >= len(self._stories):
            place, is_found = Place(), False
        elif place.begun and place.visit not in self._held:
            place, is_found = Place(request=place.request), False
        story = self._stories[place.request]
        drawn = random.Random(self._secret + place.visit).choice(story)
        visit = self._held.get(place.visit) or Visit(place.visit, story, drawn)
        visit.last_seen = time.monotonic()
        return place, visit, is_found

    def hold(self, visit: Visit) -> None:
        if visit.name not in self._held and len(self._held) >= self._settings.max_sessions:
            self._make_room()
        self._held[visit.name] = visit

    def _make_room(self) -> None:
        idle_since = time.monotonic() - self._settings.idle_seconds
        spare = [
            visit
            for visit in self._held.values()
            if visit.last_seen < idle_since or not any(p.is_under_way for p in visit.plays.values())
        ]
        if not spare:
            raise PageIsFull(
                "The server has all the episodes under way that it can hold "
                "(env_server.max_sessions). Finish one that you began, or try again soon."
            )
        for play in self._held.pop(min(spare, key=lambda v: v.last_seen).name).plays.values():
            play.stop()
