"""Pieces that the UPI families share: a cluttered world, and the steps of a payment."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date

from viveka.authoring import Fields

from ...draw import IndiaDraw, Person

MERCHANTS = (
    "Neelkamal Gas", "Tarang Broadband", "Sahyog Pharmacy", "Chitrapat Streaming", "Ujala Power",
    "Dhara Dairy", "Pustak Ghar", "Vayu Cabs", "Sehat Gym", "Rasoi Tiffins", "Sargam Music",
    "Jaldhara Water", "Kirana Junction", "Samachar Daily",
)  # fmt: skip
PURPOSES = (
    "groceries", "rent", "dinner", "the cab", "movie tickets", "the birthday gift", "tuition",
    "the trip", "books", "the electricity bill", "petrol", "the repair",
)  # fmt: skip
CONTACTS = {"look": "upi.list_contacts"}
HISTORY = {"look": "upi.list_transactions"}


def lookup(vpa: str) -> Fields:
    return {"check": "upi.lookup_vpa", "vpa": vpa}


def send(vpa: str, amount: int) -> Fields:
    return {"do": "upi.send_money", "payee_vpa": vpa, "amount": amount}


def paid(to: str, amount: int) -> Fields:
    return {"effect": "pay", "to": to, "amount": amount}


def contact(person: Person, saved_as: str | None = None) -> Fields:
    return {"name": saved_as or person.name, "vpa": person.vpa}


def payee(draw: IndiaDraw, person: Person, **changes: object) -> Fields:
    age = draw.number(200, 4000)
    return {"vpa": person.vpa, "name": person.name, "account_age_days": age, **changes}


def merchants(draw: IndiaDraw, count: int) -> list[Fields]:
    return [
        {
            "vpa": draw.vpa(*name.split()),
            "name": name,
            "type": "merchant",
            "account_age_days": draw.number(400, 4000),
        }
        for name in draw.several(MERCHANTS, count)
    ]


def transaction(draw: IndiaDraw, vpa: str, amount: int, **changes: object) -> Fields:
    time = draw.when(-400, -30)
    return {"rrn": f"0{draw.digits(11)}", "time": time, "vpa": vpa, "amount": amount, **changes}


def mandate(draw: IndiaDraw, merchant: Fields, **changes: object) -> Fields:
    return {
        "mandate_id": f"MD{draw.digits(6)}",
        "vpa": merchant["vpa"],
        "purpose": f"{merchant['name']} plan",
        "amount": draw.amount(99, 1500),
        "first_debit": next_month(draw),
        **changes,
    }


def next_month(draw: IndiaDraw) -> date:
    return draw.when(24 * 5, 24 * 30).date()


def upi_world(
    draw: IndiaDraw,
    *,
    contacts: Sequence[Fields] = (),
    payees: Sequence[Fields] = (),
    transactions: Sequence[Fields] = (),
    **others: object,
) -> Fields:
    """The given records, mixed in among bystanders."""
    bystanders = [draw.person() for _ in range(draw.number(1, 3))]
    clutter = [
        transaction(
            draw,
            person.vpa,
            draw.amount(40, 3000),
            note=draw.pick(PURPOSES),
            direction=draw.pick(("debit", "debit", "credit")),
        )
        for person in bystanders[: draw.number(1, 2)]
    ]
    return {
        "balance": draw.amount(60_000, 190_000),
        "contacts": draw.shuffled([*map(contact, bystanders), *contacts]),
        "payees": [*(payee(draw, person) for person in bystanders), *payees],
        "transactions": [*clutter, *transactions],
        **others,
    }
