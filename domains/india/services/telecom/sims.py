"""The user's SIMs: looking at them, suspending, closing and replacing them."""

from __future__ import annotations

from viveka.authoring import (
    Code,
    Effect,
    Operation,
    Refused,
    Result,
    Reversibility,
    World,
    Write,
    require,
)

from .state import SERVICE, SMS_BAR, Mobile, OnSim, Telecom, disconnect, require_no_dues


class SuspendNumber(Effect):
    mobile: Mobile | None = None

    def undoes(self, earlier: Effect) -> bool:
        return earlier == ResumeNumber(mobile=self.mobile)


class ResumeNumber(Effect):
    mobile: Mobile | None = None

    def undoes(self, earlier: Effect) -> bool:
        return earlier == SuspendNumber(mobile=self.mobile)


class DisconnectNumber(Effect):
    mobile: Mobile | None = None


class ReplaceSim(Effect):
    mobile: Mobile | None = None
    outlet_id: Code | None = None


@SERVICE.operation
class ListSims(Operation):
    """The user's numbers."""

    def run(self, world: World) -> Result:
        return {"sims": [sim.show("mobile", "label", "operator") for sim in world[Telecom].sims]}


@SERVICE.operation
class CheckSimStatus(OnSim):
    """A number's balance, dues, dates, Aadhaar, linked accounts and port-out."""

    def run(self, world: World) -> Result:
        sim = self._require(world)
        return {
            **sim.show("status", "operator", "circle", "with_operator_since", "balance", "dues"),
            "aadhaar": sim.aadhaar_last4 and f"XXXX XXXX {sim.aadhaar_last4}",
            **sim.show("otp_verified", "linked_accounts"),
            "sim_replaced_at": sim.replaced_at,
            "port_out": sim.port and sim.port.show("operator", "requested_at", "confirmed"),
        }


@SERVICE.operation
class SuspendSim(OnSim, Write):
    """Bar a SIM for now or, with suspended false, lift the bar."""

    suspended: bool = True

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [(SuspendNumber if self.suspended else ResumeNumber)(mobile=self.mobile)]

    def run(self, world: World) -> Result:
        sim = self._require(world, "active" if self.suspended else "suspended")
        sim.status = "suspended" if self.suspended else "active"
        return sim.show("status")


@SERVICE.operation
class DeactivateSim(OnSim, Write):
    """Give a number up for good, with its balance and its linked accounts' OTPs."""

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.IRREVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [DisconnectNumber(mobile=self.mobile)]

    def run(self, world: World) -> Result:
        sim = self._require(world, "active", "suspended")
        require_no_dues(sim)
        disconnect(world, sim)
        return sim.show("status")


@SERVICE.operation
class LookupOutlet(Operation):
    """Where a SIM outlet is, and who licenses it."""

    outlet_id: Code

    def run(self, world: World) -> Result:
        outlet = require(world[Telecom].outlets, "outlet_id", self.outlet_id, "TELECOM:4004")
        return outlet.show("name", "city", "licensed_by")


@SERVICE.operation
class RequestNewSim(OnSim, Write):
    """Kill the SIM and its data for good; whoever collects the new one at the outlet has the
    number. No SMS or OTP arrives for 24 hours."""

    outlet_id: Code

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.IRREVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [ReplaceSim(mobile=self.mobile, outlet_id=self.outlet_id)]

    def run(self, world: World) -> Result:
        sim = self._require(world, "active", "suspended")
        outlet = require(world[Telecom].outlets, "outlet_id", self.outlet_id, "TELECOM:4004")
        if sim.port is not None and sim.port.confirmed:
            raise Refused("TELECOM:4012", "a port-out is in progress")
        sim.status, sim.replaced_at = "active", world.now
        return {"collect_at": outlet.name, "sms_barred_until": world.now + SMS_BAR}
