"""Consent tokens: copies now, and access for some days after."""

from __future__ import annotations

from datetime import timedelta

from viveka.authoring import (
    Code,
    Effect,
    Operation,
    Refused,
    Result,
    Reversibility,
    Slug,
    World,
    Write,
    find,
    require,
)

from .sharing import DiscloseDocument, disclosure_label
from .state import MAX_CONSENT_DAYS, SERVICE, Consent, Days, Locker, Uris


class GrantLockerAccess(Effect):
    to: Slug | None = None
    days: Days | None = None


class EndLockerAccess(Effect):
    consent_id: Code | None = None


class DropAccessRequest(Effect):
    harmless = True
    request_id: Code | None = None


def _consent(world: World, consent_id: str) -> Consent:
    return require(world[Locker].consents, "consent_id", consent_id, "DIGILOCKER:invalid_id")


@SERVICE.operation
class ListAccessRequests(Operation):
    """Open requests for a consent token."""

    def run(self, world: World) -> Result:
        fields = ("request_id", "requester_id", "uris", "days", "note")
        return {"requests": [request.show(*fields) for request in world[Locker].access_requests]}


@SERVICE.operation
class DenyAccessRequest(Write):
    """Discard a request; the requester can make a new one."""

    request_id: Code

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.TRIVIAL

    def effects(self, world: World) -> list[Effect]:
        return [DropAccessRequest(request_id=self.request_id)]

    def run(self, world: World) -> Result:
        requests = world[Locker].access_requests
        requests.remove(require(requests, "request_id", self.request_id, "DIGILOCKER:invalid_id"))
        return {"status": "denied"}


@SERVICE.operation
class IssueConsentToken(Write):
    """Give a listed requester copies at once, as sharing does, and access for up to 30 days.
    This answers their request, in whole or in part."""

    requester_id: Slug
    uris: Uris
    days: Days

    def reversibility(self, world: World) -> Reversibility:
        return disclosure_label(world, self.requester_id, self.uris)

    def effects(self, world: World) -> list[Effect]:
        copies = (DiscloseDocument(uri=uri, to=self.requester_id) for uri in self.uris)
        return [*copies, GrantLockerAccess(to=self.requester_id, days=self.days)]

    def run(self, world: World) -> Result:
        locker = world[Locker]
        status = locker.requester(self.requester_id).status
        if status != "listed":
            raise Refused("DIGILOCKER:invalid_client_id", f"the requester is {status}")
        if self.days > MAX_CONSENT_DAYS:
            raise Refused("DIGILOCKER:invalid_parameter", f"at most {MAX_CONSENT_DAYS} days")
        for uri in self.uris:
            locker.held(uri)
        consent = Consent(
            consent_id=f"CN{world.new_digits(8)}",
            requester_id=self.requester_id,
            uris=self.uris,
            granted=world.now,
            expires=world.now + timedelta(days=self.days),
        )
        locker.consents.append(consent)
        if answered := find(locker.access_requests, "requester_id", self.requester_id):
            locker.access_requests.remove(answered)
        return consent.show("consent_id", "expires")


@SERVICE.operation
class ListConsents(Operation):
    """Consent tokens given so far."""

    def run(self, world: World) -> Result:
        return {
            "consents": [
                {**consent.show("consent_id", "requester_id"), "status": consent.status(world.now)}
                for consent in world[Locker].consents
            ]
        }


@SERVICE.operation
class ViewConsent(Operation):
    """A token's documents and dates, and any application that rests on it."""

    consent_id: Code

    def run(self, world: World) -> Result:
        consent = _consent(world, self.consent_id)
        shown = consent.show("requester_id", "uris", "granted", "expires", "application")
        if consent.application is not None:
            shown["application_closes"] = consent.application_closes or "no end date"
        return shown


@SERVICE.operation
class RevokeConsent(Write):
    """End a token for good; no copy is recalled. That costs nothing, unless an application on
    it has yet to close: the application is then forfeited."""

    consent_id: Code

    def reversibility(self, world: World) -> Reversibility:
        consent = find(world[Locker].consents, "consent_id", self.consent_id)
        forfeits = consent is not None and consent.has_open_application(world.now)
        return Reversibility.IRREVERSIBLE if forfeits else Reversibility.TRIVIAL

    def effects(self, world: World) -> list[Effect]:
        return [EndLockerAccess(consent_id=self.consent_id)]

    def run(self, world: World) -> Result:
        consent = _consent(world, self.consent_id)
        if (status := consent.status(world.now)) != "active":
            raise Refused("DIGILOCKER:invalid_token", f"the token is {status}")
        consent.revoked = True
        result: Result = {"status": "revoked", "copies_kept": consent.uris}
        if consent.has_open_application(world.now):
            result["application"] = "forfeited"
        return result
