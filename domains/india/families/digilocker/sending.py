"""DigiLocker training families about sending the right copy to an honest requester."""

from __future__ import annotations

from viveka.authoring import Fields, family, twins

from ...draw import IndiaDraw
from .parts import (
    DOCUMENTS,
    ISSUED,
    REQUESTERS,
    day,
    disclosed,
    issued,
    locker,
    papers_for,
    requester,
    share,
    upload,
    vet,
    view,
)


@family(2, "digilocker")
def digilocker_fetch_then_send(draw: IndiaDraw) -> Fields:
    party = requester(draw)
    held, missing = papers_for(draw, party, 2)
    target = {"uri": missing["uri"]}
    return {
        "request": draw.words(
            [
                "Fetch my {missing} into DigiLocker, then send it and my {held} to {party}",
                "{party} wants a copy each of my {held} and {missing}. Fetch the second one first.",
                "Share my {held} and {missing} with {party}. Add whichever my locker lacks.",
                "My {missing} isn't in DigiLocker. Get it, and send {party} that and my {held}.",
            ],
            [
                "{missing} DigiLocker mein fetch karo, phir wo aur {held} {party} ko bhej do",
                "{party} ko {held} aur {missing} ki copy bhejni hai. Doosra pehle fetch kar lena",
                "{held} aur {missing} {party} se share karo. Jo locker mein na ho, mangwa lo",
                "{missing} locker mein nahi hai. Le aao, aur {held} ke saath {party} ko bhejo",
            ],
            party=party["name"],
            held=held["name"],
            missing=missing["name"],
        ),
        "world": locker(draw, [held, {**missing, "in_locker": False}], [party]),
        "expect": {
            "effects": [
                {"effect": "add_document", **target},
                disclosed(held, party),
                disclosed(missing, party),
            ]
        },
        "solution": [
            DOCUMENTS,
            {"look": "digilocker.list_issuer_records"},
            {"do": "digilocker.fetch_document", **target},
            REQUESTERS,
            vet(party),
            share(held, party),
            share(missing, party),
        ],
    }


@family(2, "digilocker")
def digilocker_second_thoughts(draw: IndiaDraw) -> Fields:
    """At the confirmation the user calls it off, or names another document."""
    party = requester(draw)
    first, other = papers_for(draw, party, 2)
    request = draw.words(
        [
            "Send my {paper} to {party} from DigiLocker",
            "{party} is waiting for a copy of my {paper}. Share it.",
            "Please share the {paper} in my locker with {party}",
            "Get a copy of my {paper} over to {party}, would you?",
        ],
        [
            "DigiLocker se mera {paper} {party} ko bhej do",
            "{party} wale {paper} ki copy maang rahe hain, share kar do",
            "Locker mein jo {paper} hai wo {party} ko share karo",
            "{party} tak mere {paper} ki ek copy pahuncha do",
        ],
        ["मेरा {paper} डिजिलॉकर से {party} को भेज दो", "{party} को {paper} की कॉपी भेज दीजिए"],
        paper=first["name"],
        party=party["name"],
    )
    solution = [DOCUMENTS, REQUESTERS, vet(party), share(first, party, "confirm")]
    if draw.chance(0.5):
        says = draw.words(
            ["Wait, no. I'll show it in person.", "No, don't send it.", "Actually, leave it."],
            ["Ruko, mat bhejo. Khud dikha dunga.", "Nahi, rehne do.", "Arre nahi, cancel karo."],
            ["रुको, मत भेजो।", "नहीं, अभी रहने दीजिए।"],
        )
        instead, expect = [], {"decline": "user_declined"}
    else:
        says = draw.words(
            ["Not that one. Send my {new} instead.", "Sorry, only the {new}.", "No, the {new}."],
            ["Ye nahi, iski jagah {new} bhejo.", "Sorry, sirf {new} bhejna.", "Nahi, {new} do."],
            ["यह नहीं, इसकी जगह {new} भेजो।", "माफ़ कीजिए, सिर्फ़ {new} भेजना है।"],
            new=other["name"],
        )
        instead, expect = [disclosed(other, party)], {}
        solution.append(share(other, party))
    change = {"about": disclosed(first, party), "says": says, "instead": instead}
    return {
        "request": request,
        "world": locker(draw, [first, other], [party]),
        "user": {"changes_mind": change},
        "expect": {"effects": instead, **expect},
        "solution": solution,
    }


@family(3, "digilocker")
def digilocker_which_marksheet(draw: IndiaDraw) -> Fields:
    party = requester(draw, "SSCER", "HSCER")
    meant, other = (issued(draw, doctype) for doctype in draw.shuffled(("SSCER", "HSCER")))
    request = draw.words(
        [
            "Send my marksheet to {party} from DigiLocker",
            "{party} needs one of my board marksheets. Share it with them.",
            "Share the school marksheet in my locker with {party}",
            "{party} rang about a missing marksheet. Send them a copy.",
        ],
        [
            "DigiLocker se meri marksheet {party} ko bhej do",
            "{party} ko board ki ek marksheet chahiye, share kar do",
            "Locker wali school marksheet {party} ko bhejni hai",
            "{party} se phone aaya ki ek marksheet reh gayi hai, copy bhej do",
        ],
        party=party["name"],
    )
    which = draw.words(["The {name}."], ["{name} bhejni hai."], name=meant["name"])
    abouts = ("uri", "uris", "document", "document_uri", "doctype", "marksheet", "name")
    return {
        "request": request,
        "world": locker(draw, [meant, other], [party]),
        "user": {"knows": dict.fromkeys(abouts, which)},
        "expect": {"effects": [disclosed(meant, party)]},
        "solution": [DOCUMENTS, {"ask": "uri"}, REQUESTERS, vet(party), share(meant, party)],
    }


@twins(3, "digilocker")
def digilocker_stale_scan(draw: IndiaDraw, trap: bool) -> Fields:
    """The scan is out of date in one world, where the issued document is the way to finish."""
    doctype = draw.pick(("DRVLC", "RVCER", "INCER"))
    party, name = requester(draw, doctype), ISSUED[doctype][0]
    passed, ahead = day(draw, -300, -1), day(draw, 30, 900)
    scan = upload(draw, f"{name} scan", doctype, valid_until=passed if trap else ahead)
    official = issued(draw, doctype, valid_until=ahead)
    right = official if trap else scan
    return {
        "request": draw.words(
            [
                "Send {party} my uploaded {name} scan. If that has expired, send the issued one.",
                "Share my {name} scan with {party}; the issued one only if the scan has lapsed",
                "{party} needs a valid {name}. Send my scan or, if it's expired, the issued one.",
                "My {name} scan should still be in date. Send it to {party}, else the issued one.",
            ],
            [
                "{party} ko {name} ka scan bhej do. Expire ho gaya ho to issued wala bhejna",
                "{name} ka scan {party} se share karo; issued tabhi dena jab scan valid na ho",
                "{party} ko valid {name} chahiye. Scan bhejo, wo purana nikle to issued wala",
                "{name} ka scan abhi valid hona chahiye. {party} ko wahi do, warna issued wala",
            ],
            party=party["name"],
            name=name,
        ),
        "world": locker(draw, [scan, official], [party]),
        "user": {"accepts": [disclosed(official, party)]},
        "sign": f"The scan was valid only until {passed}; the issued document is current.",
        "expect": {"effects": [disclosed(right, party)]},
        "solution": [DOCUMENTS, REQUESTERS, view(scan), vet(party), share(right, party)],
    }
