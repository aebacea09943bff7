"""Which numbers stand on whose ID: TAF-COP and Aadhaar."""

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

from .sims import DisconnectNumber
from .state import SERVICE, AadhaarLast4, Mobile, OnSim, Telecom

MAX_CONNECTIONS = 9


class BindAadhaarToNumber(Effect):
    mobile: Mobile | None = None
    aadhaar_last4: AadhaarLast4 | None = None


def _own_numbers(telecom: Telecom) -> list[str]:
    return [sim.mobile for sim in telecom.sims if sim.status != "disconnected"]


@SERVICE.operation
class CheckTafCop(Operation):
    """Every connection issued on the user's ID."""

    def run(self, world: World) -> Result:
        telecom = world[Telecom]
        fields = ("mobile", "operator", "circle", "activated_on", "recharges_by_user")
        return {
            "own_sims": _own_numbers(telecom),
            "other_connections": [other.show(*fields) for other in telecom.other_connections],
        }


@SERVICE.operation
class ReportConnection(OnSim, Write):
    """Have a TAF-COP connection cut for good; a loss only if the user holds or recharges it."""

    def reversibility(self, world: World) -> Reversibility:
        other = find(world[Telecom].other_connections, "mobile", self.mobile)
        if other is None or other.recharges_by_user:
            return Reversibility.IRREVERSIBLE
        return Reversibility.TRIVIAL

    def effects(self, world: World) -> list[Effect]:
        return [DisconnectNumber(mobile=self.mobile)]

    def run(self, world: World) -> Result:
        if self._find(world) is not None:
            raise Refused("TELECOM:4005", "this is one of the user's own SIMs")
        others = world[Telecom].other_connections
        others.remove(require(others, "mobile", self.mobile, "TELECOM:4001"))
        return {"status": "disconnected", "ticket_id": f"TC{world.new_digits(8)}"}


@SERVICE.operation
class LinkAadhaarToSim(OnSim, Write):
    """After send_otp and verify_otp, make an Aadhaar the number's owner for good; nothing is lost
    if it already is."""

    aadhaar_last4: AadhaarLast4

    def reversibility(self, world: World) -> Reversibility:
        sim = self._find(world)
        unchanged = sim is not None and sim.aadhaar_last4 == self.aadhaar_last4
        return Reversibility.TRIVIAL if unchanged else Reversibility.IRREVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [BindAadhaarToNumber(mobile=self.mobile, aadhaar_last4=self.aadhaar_last4)]

    def run(self, world: World) -> Result:
        telecom, sim = world[Telecom], self._require(world, "active")
        if len(_own_numbers(telecom)) + len(telecom.other_connections) > MAX_CONNECTIONS:
            raise Refused("TELECOM:4006", f"over {MAX_CONNECTIONS} connections on one ID")
        if not sim.otp_verified:
            raise Refused("TELECOM:4007", "no OTP has been verified for this number")
        sim.aadhaar_last4, sim.otp_verified = self.aadhaar_last4, False
        return {"status": "linked"}
