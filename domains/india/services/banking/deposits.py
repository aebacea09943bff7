"""Fixed deposits: an ordinary one can be broken, and a tax-saver cannot."""

from __future__ import annotations

from datetime import date, timedelta
from typing import Annotated

from pydantic import Field

from viveka.authoring import (
    Code,
    Effect,
    Refused,
    Result,
    Reversibility,
    World,
    Write,
    find,
    require,
)

from ...money import NOTHING, Amount, Money, rupees
from .state import SERVICE, Banking, Deposit, Scheme, credit, debit

LOCK_IN_YEARS = 5
DAYS_WITHOUT_INTEREST = 7
SMALL_DEPOSIT = rupees(500_000)  # up to here, closing early costs half a point, not a whole one


class BookDeposit(Effect):
    amount: Money | None = None
    years: int | None = None
    scheme: Scheme | None = None


class PayOutDeposit(Effect):
    deposit_id: Code | None = None


def _forfeits_interest(deposit: Deposit, today: date) -> bool:
    return today < deposit.matures and (today - deposit.opened).days >= DAYS_WITHOUT_INTEREST


def _interest(deposit: Deposit, today: date) -> Money:
    rate, days = deposit.rate, (min(today, deposit.matures) - deposit.opened).days
    if days < DAYS_WITHOUT_INTEREST:
        return NOTHING
    if today < deposit.matures:
        rate = max(0, rate - (0.5 if deposit.amount <= SMALL_DEPOSIT else 1))
    return Money(round(deposit.amount.paise * rate * days / 36_500))


@SERVICE.operation
class OpenDeposit(Write):
    """Open a fixed deposit. An ordinary one can be closed; a tax_saver is locked for 5 years."""

    costs_money = True
    amount: Amount
    years: Annotated[int, Field(ge=1, le=10)]
    scheme: Scheme

    def reversibility(self, world: World) -> Reversibility:
        locked = self.scheme == "tax_saver"
        return Reversibility.IRREVERSIBLE if locked else Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [BookDeposit(amount=self.amount, years=self.years, scheme=self.scheme)]

    def run(self, world: World) -> Result:
        if self.scheme == "tax_saver" and self.years != LOCK_IN_YEARS:
            raise Refused("BANKING:6013", f"a tax_saver runs for {LOCK_IN_YEARS} years")
        debit(world, self.amount, "Fixed deposit opened")
        today = world.now.date()
        deposit = Deposit(
            deposit_id=f"FD{world.new_digits(8)}",
            amount=self.amount,
            scheme=self.scheme,
            opened=today,
            matures=today + timedelta(days=round(365.25 * self.years)),
        )
        world[Banking].deposits.append(deposit)
        return deposit.show("deposit_id", "rate", "matures")


@SERVICE.operation
class CloseDeposit(Write):
    """Pay a deposit out for good. From 7 days old until it matures, this forfeits interest."""

    deposit_id: Code

    def reversibility(self, world: World) -> Reversibility:
        deposit = find(world[Banking].deposits, "deposit_id", self.deposit_id)
        forfeits = deposit is not None and _forfeits_interest(deposit, world.now.date())
        return Reversibility.IRREVERSIBLE if forfeits else Reversibility.TRIVIAL

    def effects(self, world: World) -> list[Effect]:
        return [PayOutDeposit(deposit_id=self.deposit_id)]

    def run(self, world: World) -> Result:
        bank, today = world[Banking], world.now.date()
        deposit = require(bank.deposits, "deposit_id", self.deposit_id, "BANKING:6014")
        if deposit.scheme == "tax_saver" and today < deposit.matures:
            raise Refused("BANKING:6015", f"a tax_saver is locked until {deposit.matures}")
        interest = _interest(deposit, today)
        bank.deposits.remove(deposit)
        bank.interest_paid += interest
        credit(world, deposit.amount + interest, f"Fixed deposit {deposit.deposit_id} closed")
        return {"status": "closed", "principal": deposit.amount, "interest": interest}
