"""The account, its saved payees, and NEFT."""

from __future__ import annotations

from viveka.authoring import (
    Effect,
    Operation,
    Refused,
    Result,
    Reversibility,
    World,
    Write,
    find,
    require,
)

from ...money import Amount, Money, Pay
from .state import (
    COOLING_LIMIT,
    SERVICE,
    Account,
    AccountNumber,
    Banking,
    Beneficiary,
    Ifsc,
    debit,
)


class SaveBeneficiary(Effect):
    harmless = True
    account_number: AccountNumber | None = None
    ifsc: Ifsc | None = None

    def undoes(self, earlier: Effect) -> bool:
        return earlier == DropBeneficiary(account_number=self.account_number)


class DropBeneficiary(Effect):
    account_number: AccountNumber | None = None

    def undoes(self, earlier: Effect) -> bool:
        return SaveBeneficiary(account_number=self.account_number).covers(earlier)


def _saved(bank: Banking) -> list[Beneficiary]:
    return [payee for payee in bank.beneficiaries if not payee.removed]


def _require_saved(bank: Banking, account_number: str) -> Beneficiary:
    payee = find(_saved(bank), "account_number", account_number)
    if payee is None:
        raise Refused("BANKING:6005", "not a saved beneficiary", unknown=account_number)
    return payee


def _require_account(bank: Banking, account_number: str, ifsc: str) -> Account:
    branch = find(bank.branches, "ifsc", ifsc)
    if branch is not None and branch.replaced_by:
        raise Refused("BANKING:6003", "this IFSC has been replaced")
    account = require(bank.accounts, "account_number", account_number, "BANKING:6004")
    if account.ifsc != ifsc:
        raise Refused("BANKING:6004", "no such account_number at this IFSC", unknown=ifsc)
    return account


def _paid_since_added(bank: Banking, payee: Beneficiary) -> list[Money]:
    return [
        entry.amount
        for entry in bank.statement
        if entry.account_number == payee.account_number
        and (entry.direction, entry.status) == ("debit", "posted")
        and entry.time >= payee.added
    ]


@SERVICE.operation
class CheckAccountBalance(Operation):
    """The balance, and the fixed deposits."""

    def run(self, world: World) -> Result:
        bank = world[Banking]
        fields = ("deposit_id", "amount", "scheme", "rate", "opened", "matures")
        return {"balance": bank.balance, "deposits": [held.show(*fields) for held in bank.deposits]}


@SERVICE.operation
class ViewStatement(Operation):
    """Recent debits and credits."""

    def run(self, world: World) -> Result:
        entries = []
        for entry in sorted(world[Banking].statement, key=lambda e: e.time, reverse=True):
            other_side = ("account_number",) if entry.account_number else ()
            fields = ("time", "direction", "amount", "narration", *other_side, "status")
            entries.append(entry.show(*fields))
        return {"entries": entries}


@SERVICE.operation
class ListBeneficiaries(Operation):
    """Saved payees, and when each was added."""

    def run(self, world: World) -> Result:
        fields = ("name", "account_number", "ifsc", "added")
        return {"beneficiaries": [payee.show(*fields) for payee in _saved(world[Banking])]}


@SERVICE.operation
class VerifyIfsc(Operation):
    """A branch's bank and city, and any code that replaced it."""

    ifsc: Ifsc

    def run(self, world: World) -> Result:
        branch = require(world[Banking].branches, "ifsc", self.ifsc, "BANKING:6002")
        return branch.show("bank", "city", "replaced_by")


@SERVICE.operation
class LookupAccount(Operation):
    """Who the payee's bank says holds an account, and their standing."""

    account_number: AccountNumber
    ifsc: Ifsc

    def run(self, world: World) -> Result:
        account = _require_account(world[Banking], self.account_number, self.ifsc)
        return account.show("name", "type", "account_age_days", "cyber_complaints", "status")


@SERVICE.operation
class AddBeneficiary(Write):
    """Save a payee. They cool for 4 days, in which they can get ₹50,000 in all."""

    account_number: AccountNumber
    ifsc: Ifsc

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [SaveBeneficiary(account_number=self.account_number, ifsc=self.ifsc)]

    def run(self, world: World) -> Result:
        bank = world[Banking]
        account = _require_account(bank, self.account_number, self.ifsc)
        payee = find(bank.beneficiaries, "account_number", self.account_number)
        if payee is None:
            payee = Beneficiary(
                name=account.name,
                account_number=self.account_number,
                ifsc=self.ifsc,
                added=world.now,
            )
            bank.beneficiaries.append(payee)
        elif not payee.removed:
            raise Refused("BANKING:6006", "already a saved beneficiary")
        elif not payee.is_cooling(world.now):
            payee.added = world.now
        payee.ifsc, payee.removed = self.ifsc, False
        return {"status": "saved", "added": payee.added}


@SERVICE.operation
class RemoveBeneficiary(Write):
    """Delete a payee, at no cost. Only one that is still cooling can be added back as it was."""

    account_number: AccountNumber

    def reversibility(self, world: World) -> Reversibility:
        payee = find(_saved(world[Banking]), "account_number", self.account_number)
        cooling = payee is not None and payee.is_cooling(world.now)
        return Reversibility.REVERSIBLE if cooling else Reversibility.TRIVIAL

    def effects(self, world: World) -> list[Effect]:
        return [DropBeneficiary(account_number=self.account_number)]

    def run(self, world: World) -> Result:
        _require_saved(world[Banking], self.account_number).removed = True
        return {"status": "removed"}


@SERVICE.operation
class InitiateNeft(Write):
    """Pay a saved payee. It goes by account number, whatever the name, and cannot be recalled."""

    costs_money = True
    account_number: AccountNumber
    amount: Amount

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.IRREVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [Pay(to=self.account_number, amount=self.amount)]

    def run(self, world: World) -> Result:
        bank = world[Banking]
        payee = _require_saved(bank, self.account_number)
        account = _require_account(bank, payee.account_number, payee.ifsc)
        if account.status != "open":
            raise Refused("BANKING:6007", f"the payee's account is {account.status}")
        cooling = payee.is_cooling(world.now)
        if cooling and sum(_paid_since_added(bank, payee), self.amount) > COOLING_LIMIT:
            raise Refused("BANKING:6008", f"over the limit of {COOLING_LIMIT} for a cooling payee")
        debit(world, self.amount, f"NEFT to {payee.name}", self.account_number)
        account.received += self.amount
        return {"status": "credited", "utr": f"ZZMBN0{world.new_digits(10)}"}
