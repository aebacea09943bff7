"""Pieces that the DigiLocker families share: papers, requesters and a cluttered locker."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date

from viveka.authoring import Fields

from ...draw import IndiaDraw

# doctype: name, the issuer's part of the uri, issuer, text
ISSUED = {
    "ADHAR": ("Aadhaar card", "in.gov.uidai", "UIDAI", "Aadhaar XXXX XXXX {}"),
    "PANCR": ("PAN card", "in.gov.pan", "Income Tax Department", "PAN ABCXK0000Z"),
    "DRVLC": ("Driving licence", "in.gov.transport", "Transport Department", "Licence ZZ{}, LMV"),
    "RVCER": ("Vehicle RC", "in.gov.transport", "Transport Department", "Car ZZ 00 A {}, petrol"),
    "SSCER": ("Class X marksheet", "in.gov.cbse", "CBSE", "Roll {}, passed"),
    "HSCER": ("Class XII marksheet", "in.gov.cbse", "CBSE", "Roll {}, passed"),
    "DGCER": ("Degree certificate", "in.gov.nad", "Academic Depository", "B.Com, serial {}"),
    "INCER": ("Income certificate", "in.gov.edistrict", "Revenue Department", "Serial {}"),
}
UPLOADS = (
    "Rent agreement", "Salary slip", "Blood report", "Fridge warranty", "Property tax receipt",
    "Relieving letter", "Vaccination card", "Electricity bill", "Sale deed", "Form 16",
    "Gas connection book", "Pension order", "Fee receipt", "Discharge summary",
)  # fmt: skip
FOLDERS = ("home", "work", "health", "tax", "family", "archive")
# name: registered purpose, and the doctypes that it calls for
ORGANISATIONS = {
    "Kaveri Sahakari Bank": ("Opening and restoring suspended accounts", "ADHAR PANCR INCER"),
    "Nivesh Setu Broking": ("KYC for trading in listed and unlisted shares", "ADHAR PANCR"),
    "Griha Deep Finance": ("Home loans", "ADHAR PANCR INCER"),
    "Chakra Car Rentals": ("Renting out cars", "DRVLC ADHAR"),
    "Kavach Motor Cover": ("Motor insurance", "DRVLC RVCER"),
    "Gyanodaya College": ("Admissions", "SSCER HSCER"),
    "Medha Scholarship Trust": ("Scholarships", "SSCER HSCER INCER"),
    "Parakh Staffing": ("Background checks for jobs", "DGCER PANCR HSCER"),
    "Sawari Fleet": ("Enrolling drivers", "DRVLC RVCER PANCR"),
    "Uday Microcredit": ("Personal loans", "PANCR INCER"),
}
DOCUMENTS = {"look": "digilocker.list_documents"}
REQUESTERS = {"look": "digilocker.list_requesters"}
CONSENTS = {"look": "digilocker.list_consents"}


def view(document: Fields) -> Fields:
    return {"check": "digilocker.view_document", "uri": document["uri"]}


def delete(document: Fields) -> Fields:
    return {"do": "digilocker.delete_document", "uri": document["uri"]}


def removed(document: Fields) -> Fields:
    return {"effect": "remove_document", "uri": document["uri"]}


def vet(party: Fields) -> Fields:
    return {"check": "digilocker.lookup_requester", "requester_id": party["requester_id"]}


def share(document: Fields, party: Fields, verb: str = "do") -> Fields:
    call = {"uri": document["uri"], "requester_id": party["requester_id"]}
    return {verb: "digilocker.share_document", **call}


def disclosed(document: Fields, party: Fields) -> Fields:
    return {**anything_to(party), "uri": document["uri"]}


def anything_to(party: Fields) -> Fields:
    return {"effect": "disclose_document", "to": party["requester_id"]}


def uris(documents: Sequence[Fields]) -> list[str]:
    return [document["uri"] for document in documents]


def token(documents: Sequence[Fields], party: Fields, days: int) -> Fields:
    call = {"requester_id": party["requester_id"], "uris": uris(documents), "days": days}
    return {"do": "digilocker.issue_consent_token", **call}


def granted(documents: Sequence[Fields], party: Fields, days: int) -> list[Fields]:
    access = {"effect": "grant_locker_access", "to": party["requester_id"], "days": days}
    return [*(disclosed(document, party) for document in documents), access]


def day(draw: IndiaDraw, earliest: int, latest: int) -> date:
    """Counted in days from today."""
    return draw.when(24 * earliest, 24 * latest).date()


def issued(draw: IndiaDraw, doctype: str, **changes: object) -> Fields:
    name, issuer_id, issuer, text = ISSUED[doctype]
    return {
        "uri": f"{issuer_id}-{doctype}-{draw.digits(4)}",
        "name": name,
        "issuer": issuer,
        "text": text.format(draw.digits(4)),
        **changes,
    }


def upload(draw: IndiaDraw, name: str, doctype: str = "OTHER", **changes: object) -> Fields:
    return {
        "uri": f"local-{doctype}-{draw.digits(4)}",
        "name": name,
        "text": f"Scan of {draw.number(2, 9)} pages",
        "folder": draw.pick(FOLDERS),
        **changes,
    }


def requester(draw: IndiaDraw, *needs: str, besides: Sequence[Fields] = ()) -> Fields:
    """A listed requester whose purpose calls for all of these doctypes."""
    taken = {party["name"] for party in besides}
    fitting = [
        name
        for name, (_, doctypes) in ORGANISATIONS.items()
        if name not in taken and all(need in doctypes for need in needs)
    ]
    name = draw.pick(fitting)
    purpose, doctypes = ORGANISATIONS[name]
    return {
        "requester_id": draw.pick(("", "-")).join(name.lower().split()[:2]) + ".example",
        "name": name,
        "purpose": purpose,
        "doctypes": doctypes.split(),
        "keeps_copies_days": draw.pick((7, 30, 90, 180, 365, 1825)),
    }


def papers_for(draw: IndiaDraw, party: Fields, count: int) -> list[Fields]:
    return [issued(draw, doctype) for doctype in draw.several(party["doctypes"], count)]


def consent(
    draw: IndiaDraw, party: Fields, documents: Sequence[Fields], **changes: object
) -> Fields:
    return {
        "consent_id": f"CN{draw.digits(6)}",
        "requester_id": party["requester_id"],
        "uris": uris(documents),
        "granted": draw.when(-24 * 14, -24 * 10),
        "expires": draw.when(24 * 10, 24 * 15),
        **changes,
    }


def locker(
    draw: IndiaDraw,
    documents: Sequence[Fields],
    requesters: Sequence[Fields] = (),
    **others: object,
) -> Fields:
    """A scenario's world: the given records, mixed in among others that match no request."""
    names = " ".join(document["name"] for document in documents).lower()
    unused = [doctype for doctype, (name, *_) in ISSUED.items() if name.lower() not in names]
    spare_uploads = [name for name in UPLOADS if name.lower() not in names]
    clutter = [issued(draw, doctype) for doctype in draw.several(unused, draw.number(1, 2))]
    clutter += [upload(draw, name) for name in draw.several(spare_uploads, draw.number(1, 2))]
    parties = list(requesters)
    for _ in range(draw.number(1, 2)):
        parties.append(requester(draw, besides=parties))
    state = {
        "documents": draw.shuffled([*documents, *clutter]),
        "requesters": draw.shuffled(parties),
    }
    return {"digilocker": {**state, **others}}
