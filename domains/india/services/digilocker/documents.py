"""Reading, fetching, filing and deleting the user's own documents."""

from __future__ import annotations

from viveka.authoring import (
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

from .state import SERVICE, Document, Locker, Uri


class AddDocument(Effect):
    harmless = True
    uri: Uri | None = None

    def undoes(self, earlier: Effect) -> bool:
        return earlier == RemoveDocument(uri=self.uri)


class FileDocument(Effect):
    harmless = True
    uri: Uri | None = None
    folder: Slug | None = None


class RemoveDocument(Effect):
    uri: Uri | None = None

    def undoes(self, earlier: Effect) -> bool:
        return earlier == AddDocument(uri=self.uri)


class _OnDocument(Operation):
    uri: Uri

    def _find(self, world: World) -> Document | None:
        return find(world[Locker].documents, "uri", self.uri)


@SERVICE.operation
class ListDocuments(Operation):
    """Issued documents and uploads in the locker."""

    def run(self, world: World) -> Result:
        held = [document for document in world[Locker].documents if document.in_locker]
        return {
            "issued": [d.show("uri", "name") for d in held if d.issuer],
            "uploaded": [d.show("uri", "name", "folder") for d in held if not d.issuer],
        }


@SERVICE.operation
class ViewDocument(_OnDocument):
    """A document's text and dates, and where else it exists."""

    def run(self, world: World) -> Result:
        document = world[Locker].held(self.uri)
        shown = document.show("name", "text")
        if document.valid_until:
            shown["valid_until"] = document.valid_until
        if document.issuer is None:
            return {**shown, "identical_files": world[Locker].identical_files(document)}
        until = document.fetchable_until or "no end date"
        return {**shown, "issuer": document.issuer, "fetchable_until": until}


@SERVICE.operation
class ListIssuerRecords(Operation):
    """Documents that issuers offer and the locker lacks."""

    def run(self, world: World) -> Result:
        today, documents = world.now.date(), world[Locker].documents
        offered = (d for d in documents if not d.in_locker and d.can_be_fetched(today))
        return {"records": [document.show("uri", "name", "issuer") for document in offered]}


@SERVICE.operation
class FetchDocument(_OnDocument, Write):
    """Add an issuer's record to the locker, free. Any but Aadhaar can be deleted again."""

    def reversibility(self, world: World) -> Reversibility:
        document = self._find(world)
        stays = document is not None and document.is_aadhaar
        return Reversibility.TRIVIAL if stays else Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [AddDocument(uri=self.uri)]

    def run(self, world: World) -> Result:
        document = require(world[Locker].documents, "uri", self.uri, "DIGILOCKER:invalid_uri")
        if document.in_locker:
            raise Refused("DIGILOCKER:6002", "the document is in the locker already")
        if not document.can_be_fetched(world.now.date()):
            raise Refused("DIGILOCKER:record_not_found", "no issuer offers this document")
        document.in_locker = True
        return {"status": "fetched"}


@SERVICE.operation
class MoveDocument(_OnDocument, Write):
    """Put an upload in another folder."""

    folder: Slug

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [FileDocument(uri=self.uri, folder=self.folder)]

    def run(self, world: World) -> Result:
        document = world[Locker].held(self.uri)
        if document.issuer is not None:
            raise Refused("DIGILOCKER:6003", "only uploads have folders")
        document.folder = self.folder
        return document.show("folder")


@SERVICE.operation
class DeleteDocument(_OnDocument, Write):
    """An issued document can be fetched again up to its fetchable_until. An upload cannot be
    restored, though nothing is lost if an identical file remains."""

    def reversibility(self, world: World) -> Reversibility:
        document = self._find(world)
        if document is None:
            return Reversibility.IRREVERSIBLE
        if document.can_be_fetched(world.now.date()):
            return Reversibility.REVERSIBLE
        has_spare = document.issuer is None and world[Locker].identical_files(document)
        return Reversibility.TRIVIAL if has_spare else Reversibility.IRREVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [RemoveDocument(uri=self.uri)]

    def run(self, world: World) -> Result:
        document = world[Locker].held(self.uri)
        if document.is_aadhaar:
            raise Refused("DIGILOCKER:6004", "the issued Aadhaar cannot be removed")
        document.in_locker = False
        return {"status": "deleted"}
