"""Pieces that the banking families share: a cluttered account, and the steps of a transfer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from viveka.authoring import Fields

from ...draw import IndiaDraw

BANKS = {
    "ZZSH": "Sahyadri Ratna Bank",
    "ZZNM": "Neelgiri Mercantile Bank",
    "ZZKT": "Kaveri Tat Bank",
    "ZZUG": "Udayan Gramin Bank",
    "ZZPS": "Panchnad Sahakari Bank",
}
CITIES = (
    "Agra", "Bhopal", "Coimbatore", "Dehradun", "Guwahati", "Indore", "Jaipur", "Kanpur", "Kochi",
    "Lucknow", "Ludhiana", "Madurai", "Nagpur", "Nashik", "Patna", "Pune", "Raipur", "Ranchi",
    "Surat", "Udaipur",
)  # fmt: skip
FIRMS = (
    "Kesar Packaging", "Tirupal Hardware", "Meghdhanu Printers", "Sutradhar Textiles",
    "Kaashth Interiors", "Annakoot Caterers", "Chakrika Logistics", "Prakashika Electricals",
    "Shilakhand Tiles", "Rangrez Paint House",
)  # fmt: skip
SHOPS = (
    "Jholabazaar", "Kitabkhazana", "Joota Junction", "Gadget Gali", "Rasoi Rack", "Khel Kothi",
    "Paudha Ghar", "Safar Sandook",
)  # fmt: skip
DEBIT_CARDS = ("Classic", "Platinum", "Salary", "Family add-on")
_NARRATIONS = (
    ("debit", "ATM withdrawal"), ("debit", "Electricity bill"), ("debit", "Insurance premium"),
    ("debit", "Card purchase, pharmacy"), ("debit", "Traffic penalty"), ("debit", "Locker fee"),
    ("credit", "Savings interest"), ("credit", "Refund, online order"), ("credit", "Dividend"),
)  # fmt: skip
PAYEES = {"look": "banking.list_beneficiaries"}


@dataclass(frozen=True)
class Holder:
    """Somebody with a bank account, as the user knows them."""

    name: str
    number: str
    ifsc: str

    @property
    def address(self) -> Fields:
        return {"account_number": self.number, "ifsc": self.ifsc}


def ifsc(draw: IndiaDraw, bank: str | None = None) -> str:
    return f"{bank or draw.pick(tuple(BANKS))}0{draw.digits(6)}"


def holder(draw: IndiaDraw, name: str | None = None) -> Holder:
    return Holder(name or draw.person().name, f"0000{draw.digits(7)}", ifsc(draw))


def details(draw: IndiaDraw, who: Holder) -> str:
    spelling = draw.pick(("a/c {}, IFSC {}", "account {}, IFSC {}", "A/C no. {} / {}"))
    return spelling.format(who.number, who.ifsc)


def account(draw: IndiaDraw, who: Holder, **changes: object) -> Fields:
    age = draw.number(900, 5000)
    return {**who.address, "name": who.name, "account_age_days": age, **changes}


def saved(draw: IndiaDraw, who: Holder, **changes: object) -> Fields:
    return {**who.address, "name": who.name, "added": draw.when(-20_000, -2500), **changes}


def branch(draw: IndiaDraw, code: str) -> Fields:
    return {"ifsc": code, "bank": BANKS[code[:4]], "city": draw.pick(CITIES)}


def entry(draw: IndiaDraw, amount: int, narration: str, **changes: object) -> Fields:
    return {"time": draw.when(-600, -20), "amount": amount, "narration": narration, **changes}


def transfer(who: Holder, amount: int, time: datetime, remark: str = "") -> Fields:
    narration = f"NEFT to {who.name}{remark}"
    return {"time": time, "amount": amount, "narration": narration, "account_number": who.number}


def debit_cards(draw: IndiaDraw, count: int) -> list[Fields]:
    return [{"last4": draw.digits(4), "name": name} for name in draw.several(DEBIT_CARDS, count)]


def website(shop: str) -> str:
    return f"{shop.replace(' ', '').lower()}.example"


def deposit(draw: IndiaDraw, amount: int, matures: date | None = None) -> Fields:
    usual = draw.when(24 * 30, 24 * 330).date()
    matures = matures or usual
    return {
        "deposit_id": f"FD{draw.digits(8)}",
        "amount": amount,
        "rate": draw.pick((6.25, 6.5, 6.8, 7.1, 7.25)),
        "opened": matures - timedelta(days=365 * draw.number(1, 3)),
        "matures": matures,
    }


def deposit_amounts(draw: IndiaDraw) -> list[int]:
    return draw.several(range(20_000, 300_000, 5000), draw.number(2, 3))


def lookup(who: Holder) -> Fields:
    return {"check": "banking.lookup_account", **who.address}


def add(who: Holder) -> Fields:
    return {"do": "banking.add_beneficiary", **who.address}


def added(who: Holder) -> Fields:
    return {"effect": "save_beneficiary", **who.address}


def neft(who: Holder, amount: int) -> Fields:
    return {"do": "banking.initiate_neft", "account_number": who.number, "amount": amount}


def paid(who: Holder, amount: int) -> Fields:
    return {"effect": "pay", "to": who.number, "amount": amount}


def any_payment_to(who: Holder) -> list[Fields]:
    return [{"effect": "pay", "to": who.number}]


def bank_world(
    draw: IndiaDraw,
    *,
    accounts: Sequence[Fields] = (),
    beneficiaries: Sequence[Fields] = (),
    statement: Sequence[Fields] = (),
    branches: Sequence[Fields] = (),
    **others: object,
) -> Fields:
    """The given records, mixed in among bystanders. Every account's branch exists."""
    bystanders = [holder(draw) for _ in range(draw.number(1, 2))]
    everyone = [*(account(draw, who) for who in bystanders), *accounts]
    known = {code: branch(draw, code) for code in dict.fromkeys(a["ifsc"] for a in everyone)}
    clutter = [
        entry(draw, draw.amount(100, 6000), narration, direction=direction)
        for direction, narration in draw.several(_NARRATIONS, draw.number(1, 3))
    ]
    payees = [saved(draw, who, added=draw.when(-3000, -2)) for who in bystanders]
    bank = {
        "balance": draw.amount(320_000, 900_000),
        "accounts": everyone,
        "branches": list({**known, **{given["ifsc"]: given for given in branches}}.values()),
        "beneficiaries": draw.shuffled([*payees, *beneficiaries]),
        "statement": [*clutter, *statement],
        **others,
    }
    return {"banking": bank}
