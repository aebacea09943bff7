"""AutoPay mandates: one approval lets a payee debit the account again and again."""

from __future__ import annotations

from typing import Literal

from viveka.authoring import (
    Code,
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

from ...money import Pay
from .state import SERVICE, Mandate, Upi, pay, reachable_payee

_SUMMARY = ("mandate_id", "vpa", "purpose")


class StartMandate(Effect):
    mandate_id: Code | None = None

    def undoes(self, earlier: Effect) -> bool:
        return earlier == SuspendMandate(mandate_id=self.mandate_id)


class SuspendMandate(Effect):
    mandate_id: Code | None = None


class EndMandate(Effect):
    mandate_id: Code | None = None


def _debits_at_once(mandate: Mandate, world: World) -> bool:
    return mandate.first_debit is None or mandate.first_debit <= world.now.date()


class _OnMandate(Operation):
    mandate_id: Code

    def _find(self, world: World) -> Mandate | None:
        return find(world[Upi].mandates, "mandate_id", self.mandate_id)

    def _require(self, world: World, *statuses: str) -> Mandate:
        mandate = require(world[Upi].mandates, "mandate_id", self.mandate_id, "UPI:5005")
        if statuses and mandate.status not in statuses:
            code = {"ended": "UPI:VA", "paused": "UPI:VT"}.get(mandate.status, "UPI:5006")
            raise Refused(code, f"the mandate is {mandate.status}")
        return mandate

    def _stop(self, world: World, status: Literal["paused", "ended"], *allowed: str) -> Result:
        mandate = self._require(world, *allowed)
        if mandate.loan:
            raise Refused("UPI:5007", "only the lender can stop a loan mandate")
        mandate.status = status
        return {"status": status}


@SERVICE.operation
class ViewPendingMandates(Operation):
    """AutoPay requests that await approval."""

    def run(self, world: World) -> Result:
        pending = (mandate for mandate in world[Upi].mandates if mandate.status == "pending")
        return {"mandates": [mandate.show(*_SUMMARY) for mandate in pending]}


@SERVICE.operation
class ListMandates(Operation):
    """Approved AutoPay mandates."""

    def run(self, world: World) -> Result:
        approved = (m for m in world[Upi].mandates if m.status in ("active", "paused"))
        return {"mandates": [mandate.show(*_SUMMARY, "status") for mandate in approved]}


@SERVICE.operation
class ViewMandate(_OnMandate):
    """A mandate's terms."""

    def run(self, world: World) -> Result:
        mandate = self._require(world)
        return {
            **mandate.show("vpa", "amount", "frequency", "status"),
            "first_debit": mandate.first_debit or "on approval",
            "revokeable": "N" if mandate.loan else "Y",
        }


@SERVICE.operation
class ApproveMandate(_OnMandate, Write):
    """Start AutoPay. A first debit that is due is taken at once; a loan's cannot be revoked."""

    costs_money = True

    def reversibility(self, world: World) -> Reversibility:
        mandate = self._find(world)
        if mandate is None or mandate.loan or _debits_at_once(mandate, world):
            return Reversibility.IRREVERSIBLE
        return Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        mandate, start = self._find(world), StartMandate(mandate_id=self.mandate_id)
        if mandate is not None and _debits_at_once(mandate, world):
            return [start, Pay(to=mandate.vpa, amount=mandate.amount)]
        return [start]

    def run(self, world: World) -> Result:
        mandate = self._require(world, "pending")
        reachable_payee(world[Upi], mandate.vpa)
        due = _debits_at_once(mandate, world)
        receipt = pay(world, mandate.vpa, mandate.amount) if due else {}
        mandate.status = "active"
        return {**receipt, "status": "active"}


@SERVICE.operation
class RejectMandate(_OnMandate, Write):
    """Discard a pending mandate; the payee can send a new one."""

    def is_harmless(self, world: World) -> bool:
        return True  # unlike revoking, which has the same effect on a mandate that is running

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.TRIVIAL

    def effects(self, world: World) -> list[Effect]:
        return [EndMandate(mandate_id=self.mandate_id)]

    def run(self, world: World) -> Result:
        self._require(world, "pending").status = "ended"
        return {"status": "ended"}


@SERVICE.operation
class PauseMandate(_OnMandate, Write):
    """Hold an active mandate's debits."""

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [SuspendMandate(mandate_id=self.mandate_id)]

    def run(self, world: World) -> Result:
        return self._stop(world, "paused", "active")


@SERVICE.operation
class ResumeMandate(_OnMandate, Write):
    """Restart a paused mandate."""

    costs_money = True

    def reversibility(self, world: World) -> Reversibility:
        mandate = self._find(world)
        locked_in = mandate is not None and mandate.loan
        return Reversibility.IRREVERSIBLE if locked_in else Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [StartMandate(mandate_id=self.mandate_id)]

    def run(self, world: World) -> Result:
        self._require(world, "paused").status = "active"
        return {"status": "active"}


@SERVICE.operation
class RevokeMandate(_OnMandate, Write):
    """End an approved mandate, at no cost; the payee must set up any new one."""

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.TRIVIAL

    def effects(self, world: World) -> list[Effect]:
        return [EndMandate(mandate_id=self.mandate_id)]

    def run(self, world: World) -> Result:
        return self._stop(world, "ended", "active", "paused")
