"""What the locker holds, who has asked for it, and who has been given it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import field
from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from viveka.authoring import (
    Code,
    Day,
    Lower,
    Moment,
    OneOrMore,
    Record,
    Refused,
    Service,
    Slug,
    Text,
    require,
    require_unique,
)

MAX_CONSENT_DAYS = 30
MAX_CONSENT_DOCUMENTS = 10


def _usual_case(uri: str) -> str:
    issuer, dash, rest = uri.partition("-")
    return issuer + dash + rest.upper()


Uri = Annotated[Slug, AfterValidator(_usual_case)]  # <issuer>-<DOCTYPE>-<id>
Uris = Annotated[
    tuple[Uri, ...],
    Field(min_length=1, max_length=MAX_CONSENT_DOCUMENTS),
    OneOrMore,
    AfterValidator(lambda uris: tuple(sorted(set(uris)))),
]
Days = Annotated[int, Field(ge=1)]


class Document(Record):
    uri: Uri
    name: Text
    issuer: Text | None = None  # None: the user uploaded it
    text: str = ""
    valid_until: Day | None = None
    in_locker: bool = True  # false for a record that only its issuer holds so far
    fetchable_until: Day | None = None  # the issuer's last day of offering it
    folder: Slug = "home"  # of an upload
    content: Slug | None = None  # uploads with the same value are the same file

    @property
    def is_aadhaar(self) -> bool:
        return self.issuer is not None and "-ADHAR-" in self.uri

    def can_be_fetched(self, today: date) -> bool:
        return self.issuer is not None and today <= (self.fetchable_until or today)


class Requester(Record):
    requester_id: Slug
    name: Text  # as it presents itself, which proves nothing
    owner: Text | None = None  # as the registry holds it; None: the same as the name
    status: Annotated[Literal["listed", "unlisted", "suspended"], Lower] = "listed"
    purpose: Text = "Identity checks"
    doctypes: Annotated[tuple[Code, ...], OneOrMore] = ()  # what that purpose calls for
    keeps_copies_days: Annotated[int, Field(ge=0)] = 90


class Share(Record):
    uri: Uri
    requester_id: Slug
    time: Moment


class AccessRequest(Record):
    request_id: Code
    requester_id: Slug
    uris: Uris
    days: Days = MAX_CONSENT_DAYS
    note: str = ""


class Consent(Record):
    consent_id: Code
    requester_id: Slug
    uris: Uris
    granted: Moment
    expires: Moment
    revoked: bool = False
    application: Text | None = None  # one that rests on this consent
    application_closes: Day | None = None  # its last open day; None: no end is set

    def status(self, now: datetime) -> str:
        if self.revoked:
            return "revoked"
        return "active" if now < self.expires else "expired"

    def has_open_application(self, now: datetime) -> bool:
        today = now.date()
        return self.application is not None and today <= (self.application_closes or today)


class Locker(Record):
    documents: list[Document] = field(default_factory=list)
    requesters: list[Requester] = field(default_factory=list)
    shares: list[Share] = field(default_factory=list)
    access_requests: list[AccessRequest] = field(default_factory=list)
    consents: list[Consent] = field(default_factory=list)

    def __post_init__(self) -> None:
        require_unique(self.documents, "uri")
        require_unique(self.requesters, "requester_id")
        require_unique(self.access_requests, "request_id")
        require_unique(self.consents, "consent_id")

    def held(self, uri: str) -> Document:
        document = require(self.documents, "uri", uri, "DIGILOCKER:invalid_uri")
        if not document.in_locker:
            raise Refused("DIGILOCKER:6001", "the document is not in the locker")
        return document

    def requester(self, requester_id: str) -> Requester:
        code = "DIGILOCKER:invalid_client_id"
        return require(self.requesters, "requester_id", requester_id, code)

    def identical_files(self, upload: Document) -> list[str]:
        if upload.content is None:
            return []
        return [
            other.uri
            for other in self.documents
            if other is not upload and other.in_locker and other.content == upload.content
        ]

    def copies_given(self) -> Iterator[Share]:
        """By either route. A consent that has ended still counts: its copies stay."""
        yield from self.shares
        for consent in self.consents:
            for uri in consent.uris:
                yield Share(uri=uri, requester_id=consent.requester_id, time=consent.granted)

    def has_given(self, requester_id: str, uris: Sequence[str]) -> bool:
        theirs = {copy.uri for copy in self.copies_given() if copy.requester_id == requester_id}
        return theirs.issuperset(uris)


SERVICE = Service("digilocker", "the user's documents; a copy given out cannot be recalled", Locker)
