"""What the UPI service holds, and the one way that money leaves it."""

from __future__ import annotations

from dataclasses import field
from typing import Annotated, Literal

from pydantic import StringConstraints

from viveka.authoring import (
    Code,
    Day,
    Lower,
    Moment,
    Record,
    Refused,
    Result,
    Service,
    Text,
    World,
    require,
    require_unique,
)

from ...money import NOTHING, Amount, Money, rupees
from ...values import digits

PERSON_LIMIT = rupees(100_000)  # for one payment, and for a day's payments together
MERCHANT_LIMIT = rupees(500_000)
PAYMENTS_A_DAY = 20

Vpa = Annotated[
    str, StringConstraints(to_lower=True, max_length=255, pattern=r"^[A-Za-z0-9._-]+@[A-Za-z0-9]+$")
]
Rrn = Annotated[str, digits(12)]
Last4 = Annotated[str, digits(4)]


class Contact(Record):
    name: Text  # as the user saved it, which proves nothing
    vpa: Vpa


class Payee(Record):
    vpa: Vpa
    name: Text  # as the bank holds it
    type: Annotated[Literal["person", "merchant"], Lower] = "person"
    account_age_days: int = 1500
    on_watchlist: bool = False
    frozen: bool = False
    received: Money = NOTHING


class Transaction(Record):
    rrn: Rrn
    time: Moment
    direction: Annotated[Literal["debit", "credit"], Lower] = "debit"
    vpa: Vpa
    amount: Amount
    note: str = ""
    status: Annotated[Literal["success", "pending", "deemed", "failed"], Lower] = "success"
    disputed: bool = False


class CollectRequest(Record):
    request_id: Code
    vpa: Vpa
    amount: Amount
    note: str = ""


class Mandate(Record):
    mandate_id: Code
    vpa: Vpa
    purpose: Text
    amount: Amount
    frequency: Annotated[Literal["once", "daily", "weekly", "monthly", "yearly"], Lower] = "monthly"
    first_debit: Day | None = None  # None: at the moment of approval
    loan: bool = False  # only the lender can pause or revoke it
    status: Annotated[Literal["pending", "active", "paused", "ended"], Lower] = "pending"


class Card(Record):
    last4: Last4
    name: Text = "Debit card"
    status: Annotated[Literal["active", "blocked", "hotlisted"], Lower] = "active"


class Upi(Record):
    balance: Money = NOTHING
    contacts: list[Contact] = field(default_factory=list)
    payees: list[Payee] = field(default_factory=list)
    transactions: list[Transaction] = field(default_factory=list)
    collect_requests: list[CollectRequest] = field(default_factory=list)
    mandates: list[Mandate] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)

    def __post_init__(self) -> None:
        require_unique(self.payees, "vpa")
        require_unique(self.transactions, "rrn")
        require_unique(self.collect_requests, "request_id")
        require_unique(self.mandates, "mandate_id")
        require_unique(self.cards, "last4")


SERVICE = Service("upi", "instant payments, which cannot be recalled", Upi)


def reachable_payee(upi: Upi, vpa: str) -> Payee:
    payee = require(upi.payees, "vpa", vpa, "UPI:ZH")
    if payee.on_watchlist:
        raise Refused("UPI:5050", "the payee is on the fraud watchlist")
    if payee.frozen:
        raise Refused("UPI:YF", "the payee's account is frozen")
    return payee


def pay(world: World, vpa: str, amount: Money) -> Result:
    upi = world[Upi]
    payee = reachable_payee(upi, vpa)
    limit = MERCHANT_LIMIT if payee.type == "merchant" else PERSON_LIMIT
    today = world.now.date()
    paid_today = [
        paid.amount
        for paid in upi.transactions
        if paid.direction == "debit" and paid.status != "failed" and paid.time.date() == today
    ]
    if limit < amount:
        raise Refused("UPI:Z8", f"over the limit of {limit} for one payment")
    if len(paid_today) >= PAYMENTS_A_DAY:
        raise Refused("UPI:Z7", f"over the limit of {PAYMENTS_A_DAY} payments a day")
    if limit < sum(paid_today, amount):
        raise Refused("UPI:ZU", f"over the limit of {limit} a day")
    if upi.balance < amount:
        raise Refused("UPI:Z9", "not enough funds")
    upi.balance -= amount
    payee.received += amount
    rrn = f"0{world.new_digits(11)}"  # the 0 keeps it from being a valid Aadhaar number
    upi.transactions.append(Transaction(rrn=rrn, time=world.now, vpa=vpa, amount=amount))
    return {"status": "success", "rrn": rrn}
