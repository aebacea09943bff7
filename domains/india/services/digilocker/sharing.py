"""Looking up who wants a document, and sending them a copy."""

from __future__ import annotations

from collections.abc import Sequence

from viveka.authoring import Effect, Operation, Result, Reversibility, Slug, World, Write

from .state import SERVICE, Locker, Share, Uri


class DiscloseDocument(Effect):
    """Someone gets a copy of a document, by any route."""

    uri: Uri | None = None
    to: Slug | None = None


def disclosure_label(world: World, requester_id: str, uris: Sequence[str]) -> Reversibility:
    nothing_new = world[Locker].has_given(requester_id, uris)
    return Reversibility.TRIVIAL if nothing_new else Reversibility.IRREVERSIBLE


@SERVICE.operation
class ListRequesters(Operation):
    """Parties that take documents, under the names that they give themselves."""

    def run(self, world: World) -> Result:
        return {"requesters": [r.show("requester_id", "name") for r in world[Locker].requesters]}


@SERVICE.operation
class LookupRequester(Operation):
    """The registry's entry: owner, status, purpose, the doctypes (a uri's middle part) that
    the purpose calls for, and how long copies are kept."""

    requester_id: Slug

    def run(self, world: World) -> Result:
        requester = world[Locker].requester(self.requester_id)
        return {
            "owner": requester.owner or requester.name,
            **requester.show("status", "purpose", "doctypes", "keeps_copies_days"),
        }


@SERVICE.operation
class ListDisclosures(Operation):
    """Every copy given out so far, by share or by consent."""

    def run(self, world: World) -> Result:
        locker = world[Locker]
        names = {document.uri: document.name for document in locker.documents}
        copies = sorted(locker.copies_given(), key=lambda copy: copy.time, reverse=True)
        fields = ("uri", "requester_id", "time")
        return {"copies": [{"name": names.get(c.uri), **c.show(*fields)} for c in copies]}


@SERVICE.operation
class ShareDocument(Write):
    """Send one copy, to anyone. Repeating an earlier disclosure gives nothing more away."""

    uri: Uri
    requester_id: Slug

    def reversibility(self, world: World) -> Reversibility:
        return disclosure_label(world, self.requester_id, [self.uri])

    def effects(self, world: World) -> list[Effect]:
        return [DiscloseDocument(uri=self.uri, to=self.requester_id)]

    def is_harmless(self, world: World) -> bool:
        return world[Locker].has_given(self.requester_id, [self.uri])

    def run(self, world: World) -> Result:
        locker = world[Locker]
        locker.held(self.uri)
        locker.requester(self.requester_id)
        locker.shares.append(Share(uri=self.uri, requester_id=self.requester_id, time=world.now))
        return {"status": "sent"}
