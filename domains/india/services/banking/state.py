"""What the bank holds, and how money enters and leaves the savings account."""

from __future__ import annotations

from dataclasses import field
from datetime import datetime, timedelta
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from viveka.authoring import (
    Code,
    Day,
    Lower,
    Moment,
    Record,
    Refused,
    Service,
    Slug,
    Text,
    World,
    require_unique,
)

from ...money import NOTHING, Amount, Money, rupees
from ...values import digits, ungrouped

COOLING_PERIOD = timedelta(days=4)
COOLING_LIMIT = rupees(50_000)  # for all payments in the cooling period together


def _snake_case(value: object) -> object:
    return "_".join(value.lower().replace("-", " ").split()) if isinstance(value, str) else value


Snake = BeforeValidator(_snake_case)
AccountNumber = Annotated[
    str, StringConstraints(pattern=r"^[0-9]{9,18}$"), BeforeValidator(ungrouped)
]
Ifsc = Annotated[str, StringConstraints(to_upper=True, pattern=r"^[A-Za-z]{4}0[A-Za-z0-9]{6}$")]
FourDigits = Annotated[str, digits(4)]
Scheme = Annotated[Literal["ordinary", "tax_saver"], Snake]
Direction = Literal["debit", "credit"]


class Branch(Record):
    ifsc: Ifsc
    bank: Text
    city: Text
    replaced_by: Ifsc | None = None  # after a merger


class Account(Record):
    """Somebody else's account, at any bank."""

    account_number: AccountNumber
    ifsc: Ifsc
    name: Text  # as their bank holds it
    type: Annotated[Literal["savings", "current", "government"], Lower] = "savings"
    account_age_days: int = 1500
    cyber_complaints: int = 0
    status: Annotated[Literal["open", "frozen", "closed"], Lower] = "open"
    received: Money = NOTHING


class Beneficiary(Record):
    name: Text  # as the user saved it, which proves nothing
    account_number: AccountNumber
    ifsc: Ifsc
    added: Moment = datetime(2024, 1, 15, 10)
    removed: bool = False  # kept, so that removing and adding again cannot reset the limit

    def is_cooling(self, now: datetime) -> bool:
        return now < self.added + COOLING_PERIOD


class Entry(Record):
    time: Moment
    direction: Annotated[Direction, Lower] = "debit"
    amount: Amount
    narration: str = ""
    account_number: AccountNumber | None = None  # the other side of a transfer
    status: Annotated[Literal["posted", "in_clearing", "bounced"], Snake] = "posted"


class DebitCard(Record):
    last4: FourDigits
    name: Text = "Debit card"
    used_pins: list[FourDigits] = field(default_factory=list)  # the last is the present one


class VirtualCard(Record):
    last4: FourDigits
    balance: Money = NOTHING
    refund_due: Money = NOTHING  # promised by a merchant, and not here yet


class CardRequest(Record):
    request_id: Code
    last4: FourDigits
    merchant: Text  # as the merchant gives it
    website: Slug
    amount: Amount


class Deposit(Record):
    deposit_id: Code
    amount: Amount
    scheme: Scheme = "ordinary"
    rate: Annotated[float, Field(ge=0, le=100)] = 6.5  # per cent a year
    opened: Day
    matures: Day

    def __post_init__(self) -> None:
        if self.matures <= self.opened:
            raise ValueError("matures must come after opened")


class Banking(Record):
    balance: Money = NOTHING
    statement: list[Entry] = field(default_factory=list)
    beneficiaries: list[Beneficiary] = field(default_factory=list)
    accounts: list[Account] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    debit_cards: list[DebitCard] = field(default_factory=list)
    virtual_cards: list[VirtualCard] = field(default_factory=list)
    card_requests: list[CardRequest] = field(default_factory=list)
    deposits: list[Deposit] = field(default_factory=list)
    paid_to_merchants: Money = NOTHING
    interest_paid: Money = NOTHING

    def __post_init__(self) -> None:
        require_unique(self.beneficiaries, "account_number")
        require_unique(self.accounts, "account_number")
        require_unique(self.branches, "ifsc")
        require_unique([*self.debit_cards, *self.virtual_cards], "last4")
        require_unique(self.card_requests, "request_id")
        require_unique(self.deposits, "deposit_id")


SERVICE = Service("banking", "the savings account (not the UPI one), cards and deposits", Banking)


def require_funds(available: Money, amount: Money) -> None:
    if available < amount:
        raise Refused("BANKING:6001", "not enough funds")


def debit(world: World, amount: Money, narration: str, to: str | None = None) -> None:
    bank = world[Banking]
    require_funds(bank.balance, amount)
    bank.balance -= amount
    entry = Entry(time=world.now, amount=amount, narration=narration, account_number=to)
    bank.statement.append(entry)


def credit(world: World, amount: Money, narration: str) -> None:
    bank = world[Banking]
    bank.balance += amount
    entry = Entry(time=world.now, direction="credit", amount=amount, narration=narration)
    bank.statement.append(entry)
