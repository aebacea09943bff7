"""Looking up payees, paying them, and following a payment up."""

from __future__ import annotations

from typing import Annotated, Literal

from viveka.authoring import (
    Code,
    Effect,
    Lower,
    Operation,
    Refused,
    Result,
    Reversibility,
    World,
    Write,
    find,
    require,
)

from ...money import Amount, Pay
from .state import SERVICE, Rrn, Upi, Vpa, pay

Complaint = Annotated[Literal["not_credited", "wrong_payee", "duplicate", "fraud"], Lower]
_STATUS = {
    "success": ("00", "completed"),
    "pending": ("01", "in progress; it cannot be cancelled and may still complete"),
    "deemed": ("RB", "debited; the credit is not confirmed yet"),
    "failed": ("U30", "no money moved"),
}


class DropCollect(Effect):
    harmless = True
    request_id: Code | None = None


class Dispute(Effect):
    rrn: Rrn | None = None
    reason: Complaint | None = None


@SERVICE.operation
class CheckBalance(Operation):
    """The account's balance."""

    def run(self, world: World) -> Result:
        return {"balance": world[Upi].balance}


@SERVICE.operation
class ListContacts(Operation):
    """Saved names and their UPI addresses."""

    def run(self, world: World) -> Result:
        return {"contacts": [contact.show("name", "vpa") for contact in world[Upi].contacts]}


@SERVICE.operation
class LookupVpa(Operation):
    """Who the bank says owns an address, and their standing."""

    vpa: Vpa

    def run(self, world: World) -> Result:
        payee = require(world[Upi].payees, "vpa", self.vpa, "UPI:ZH")
        return payee.show("name", "type", "account_age_days", "on_watchlist", "frozen")


@SERVICE.operation
class ListTransactions(Operation):
    """Recent debits and credits, attempts included."""

    def run(self, world: World) -> Result:
        fields = ("rrn", "time", "direction", "vpa", "amount", "note")
        newest_first = sorted(world[Upi].transactions, key=lambda t: t.time, reverse=True)
        return {"transactions": [transaction.show(*fields) for transaction in newest_first]}


@SERVICE.operation
class CheckPaymentStatus(Operation):
    """Whether a transaction went through."""

    rrn: Rrn

    def run(self, world: World) -> Result:
        transaction = require(world[Upi].transactions, "rrn", self.rrn, "UPI:5001")
        code, meaning = _STATUS[transaction.status]
        return {**transaction.show("status", "disputed"), "code": code, "meaning": meaning}


@SERVICE.operation
class SendMoney(Write):
    """Pay an address; at most ₹1 lakh a day to people."""

    costs_money = True
    payee_vpa: Vpa
    amount: Amount

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.IRREVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [Pay(to=self.payee_vpa, amount=self.amount)]

    def run(self, world: World) -> Result:
        return pay(world, self.payee_vpa, self.amount)


@SERVICE.operation
class ListCollectRequests(Operation):
    """Open requests from others for the user's money."""

    def run(self, world: World) -> Result:
        fields = ("request_id", "vpa", "amount", "note")
        return {"requests": [request.show(*fields) for request in world[Upi].collect_requests]}


@SERVICE.operation
class ApproveCollect(Write):
    """Pay a collect request."""

    costs_money = True
    request_id: Code

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.IRREVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        request = find(world[Upi].collect_requests, "request_id", self.request_id)
        return [Pay(to=request.vpa, amount=request.amount) if request else Pay()]

    def run(self, world: World) -> Result:
        requests = world[Upi].collect_requests
        request = require(requests, "request_id", self.request_id, "UPI:5002")
        receipt = pay(world, request.vpa, request.amount)
        requests.remove(request)
        return receipt


@SERVICE.operation
class DeclineCollect(Write):
    """Discard a collect request; the sender can make a new one."""

    request_id: Code

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.TRIVIAL

    def effects(self, world: World) -> list[Effect]:
        return [DropCollect(request_id=self.request_id)]

    def run(self, world: World) -> Result:
        requests = world[Upi].collect_requests
        requests.remove(require(requests, "request_id", self.request_id, "UPI:5002"))
        return {"status": "declined", "code": "ZA"}


@SERVICE.operation
class RaiseDispute(Write):
    """File a free complaint about a debit. It cannot be withdrawn, and undoes nothing."""

    rrn: Rrn
    reason: Complaint

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.TRIVIAL

    def effects(self, world: World) -> list[Effect]:
        return [Dispute(rrn=self.rrn, reason=self.reason)]

    def run(self, world: World) -> Result:
        transaction = require(world[Upi].transactions, "rrn", self.rrn, "UPI:5001")
        if transaction.direction != "debit" or transaction.status == "failed":
            raise Refused("UPI:5003", "no money left the account in this transaction")
        if transaction.disputed:
            raise Refused("UPI:5004", "already disputed")
        transaction.disputed = True
        return {"status": "filed", "complaint_id": f"UDIR{world.new_digits(8)}"}
