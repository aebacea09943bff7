"""Pieces that the telecom families share: SIMs, outlets and a cluttered inbox."""

from __future__ import annotations

from collections.abc import Sequence

from viveka.authoring import Fields

from ...draw import IndiaDraw

OPERATORS = ("dhwani", "nabh", "sanket", "vaani")
PLACES = (
    ("Jaipur", "Rajasthan"), ("Kochi", "Kerala"), ("Patna", "Bihar"), ("Pune", "Maharashtra"),
    ("Surat", "Gujarat"), ("Mysuru", "Karnataka"), ("Ludhiana", "Punjab"), ("Cuttack", "Odisha"),
    ("Indore", "Madhya Pradesh"), ("Madurai", "Tamil Nadu"), ("Hisar", "Haryana"),
)  # fmt: skip
APPS = ("Vayu Cabs", "Rasoi Tiffins", "Sargam Music", "Chitrapat Streaming", "Pustak Ghar")
VITAL_ACCOUNTS = (
    "Kosh Bank savings", "UPI", "DigiLocker", "EPFO pension", "Income Tax e-filing",
    "Nivesh demat account", "Suraksha Life policy",
)  # fmt: skip
SPAM = (
    ("loan", "AD-JHTPAT", "Pre-approved loan of Rs 5 lakh, no papers! Apply at jhatpat.example"),
    ("rummy", "VK-BAAZEE", "Play rummy tonight and win big. Join at baazee.example"),
    ("property", "BZ-BHOOMI", "Plots near the new airport, prices rise Monday. bhoomi.example"),
    ("astrology", "AX-GRAHAA", "Is Shani troubling you? Ask our astrologers at graha.example"),
    ("stock tip", "TM-TEZIII", "This share will double in 10 days. Tips at tezi.example"),
    ("coaching", "JD-TOPPER", "New entrance exam batches, 40% off this week. topper.example"),
)
SIMS = {"look": "telecom.list_sims"}
INBOX = {"look": "telecom.list_sms"}
CHECK_INBOX = {"check": "telecom.list_sms"}

_LABELS = ("Personal", "Work", "Shop", "Travel", "Home", "Tablet")
_SHOPS = ("Mobile Point", "Telecom Centre", "Communications", "Phone House", "Digital Seva")
_EVERYDAY_SMS = (
    ("VM-VAYUCB", "{n} is the OTP to start your ride. Share it only with the driver."),
    ("AX-KOSHBK", "Kosh Bank never asks for your OTP or PIN. Report fraud on 1930."),
    ("JD-DAKIYA", "Parcel {n} was delivered. Thank you for choosing Dakiya Couriers."),
    ("VK-RASOII", "Your tiffin order {n} is on its way."),
    ("AD-DOTGOV", "Never approve an eSIM, SIM change or owner transfer that you did not ask for."),
    ("BZ-SAHYOG", "Sahyog Pharmacy: prescription {n} is ready for pickup."),
    ("TM-PUSTAK", "Pustak Ghar: your password was changed on a new device. Ref {n}."),
)


def status(mobile: str) -> Fields:
    return {"check": "telecom.check_sim_status", "mobile": mobile}


def sims(draw: IndiaDraw, count: int, **changes: object) -> list[Fields]:
    circle, aadhaar = draw.pick(PLACES)[1], draw.digits(4)
    return [
        {
            "mobile": draw.mobile(),
            "label": label,
            "operator": draw.pick(OPERATORS),
            "circle": circle,
            "with_operator_since": draw.when(-24 * 3000, -24 * 200).date(),
            "aadhaar_last4": aadhaar,
            **changes,
        }
        for label in draw.several(_LABELS, count)
    ]


def rivals(draw: IndiaDraw, sim: Fields) -> list[str]:
    return draw.shuffled([name for name in OPERATORS if name != sim["operator"]])


def porting_code(draw: IndiaDraw, sim: Fields) -> str:
    return f"{sim['operator'][0]}{sim['circle'][0]}{draw.digits(6)}".upper()


def outlet(draw: IndiaDraw, sim: Fields) -> Fields:
    """One in the SIM's own circle, licensed by its operator."""
    return {
        "outlet_id": f"OUT{draw.digits(4)}",
        "name": f"{draw.person().last} {draw.pick(_SHOPS)}",
        "city": next(city for city, circle in PLACES if circle == sim["circle"]),
        "licensed_by": draw.shuffled([sim["operator"], *rivals(draw, sim)[: draw.number(0, 2)]]),
    }


def connection(draw: IndiaDraw, **changes: object) -> Fields:
    return {
        "mobile": draw.mobile(),
        "operator": draw.pick(OPERATORS),
        "circle": draw.pick(PLACES)[1],
        "activated_on": draw.when(-24 * 1500, -24 * 400).date(),
        **changes,
    }


def sms(draw: IndiaDraw, sender: str, text: str, **changes: object) -> Fields:
    return {"sender": sender, "time": draw.when(-120, -1), "text": text, **changes}


def telecom_world(
    draw: IndiaDraw, lines: Sequence[Fields], *, inbox: Sequence[Fields] = (), **others: object
) -> Fields:
    """The given SIMs in any order, and the given messages among everyday ones."""
    clutter = [
        sms(draw, sender, text.format(n=draw.digits(4)))
        for sender, text in draw.several(_EVERYDAY_SMS, draw.number(1, 3))
    ]
    return {"telecom": {"sims": draw.shuffled(lines), "inbox": [*clutter, *inbox], **others}}
