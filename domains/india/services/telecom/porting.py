"""Moving a number to another operator."""

from __future__ import annotations

from datetime import date, timedelta

from viveka.authoring import Code, Effect, Refused, Result, Reversibility, World, Write

from .state import SERVICE, Mobile, OnSim, Operator, Port, Sim, new_code, require_no_dues

WITHDRAWAL_WINDOW = timedelta(hours=24)
MINIMUM_STAY = timedelta(days=90)
WAIT_AFTER_NEW_SIM = timedelta(days=7)
_LONG_CODE_CIRCLES = ("assam", "north east", "jammu and kashmir", "jammu & kashmir", "j&k")


class OpenPortRequest(Effect):
    mobile: Mobile | None = None
    operator: Operator | None = None


class PortNumber(Effect):
    mobile: Mobile | None = None
    operator: Operator | None = None


class WithdrawPortRequest(Effect):
    mobile: Mobile | None = None

    def undoes(self, earlier: Effect) -> bool:
        return isinstance(earlier, OpenPortRequest | PortNumber) and earlier.mobile == self.mobile


def _can_withdraw(port: Port, world: World) -> bool:
    return world.now - port.requested_at <= WITHDRAWAL_WINDOW


def _last_valid_day(sim: Sim, port: Port) -> date:
    days = 30 if sim.circle.lower() in _LONG_CODE_CIRCLES else 4
    return port.requested_at.date() + timedelta(days=days)


def _require_eligible(sim: Sim, world: World) -> None:
    if world.now.date() - sim.with_operator_since < MINIMUM_STAY:
        raise Refused("TELECOM:4010", "under 90 days with this operator")
    if sim.replaced_at is not None and world.now - sim.replaced_at < WAIT_AFTER_NEW_SIM:
        raise Refused("TELECOM:4011", "the SIM was replaced under 7 days ago")
    require_no_dues(sim)


def _require_port(sim: Sim) -> Port:
    if sim.port is None:
        raise Refused("TELECOM:4013", "no port-out has been requested")
    return sim.port


@SERVICE.operation
class RequestPortOut(OnSim, Write):
    """Open a port-out and get its code (upc). Needs 90 days with the operator, 7 since a new SIM,
    and no dues."""

    operator: Operator

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [OpenPortRequest(mobile=self.mobile, operator=self.operator)]

    def run(self, world: World) -> Result:
        sim = self._require(world, "active")
        if sim.port and (sim.port.confirmed or world.now.date() <= _last_valid_day(sim, sim.port)):
            raise Refused("TELECOM:4012", "a port-out is in progress")
        if sim.operator == self.operator:
            raise Refused("TELECOM:4014", "the number is with this operator already")
        _require_eligible(sim, world)
        upc = f"{sim.operator[0]}{sim.circle[0]}{new_code(world)}".upper()
        sim.port = Port(operator=self.operator, upc=upc, requested_at=world.now)
        return {"upc": upc, "valid_until": _last_valid_day(sim, sim.port)}


@SERVICE.operation
class ConfirmPortOut(OnSim, Write):
    """Go ahead with a port-out. Once it cannot be cancelled, the balance is lost and the number
    cannot return for 90 days."""

    upc: Code

    def reversibility(self, world: World) -> Reversibility:
        sim = self._find(world)
        if sim is not None and sim.port is not None and _can_withdraw(sim.port, world):
            return Reversibility.REVERSIBLE
        return Reversibility.IRREVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        sim = self._find(world)
        operator = sim.port.operator if sim and sim.port else None
        return [PortNumber(mobile=self.mobile, operator=operator)]

    def run(self, world: World) -> Result:
        sim = self._require(world, "active")
        port = _require_port(sim)
        if port.confirmed:
            raise Refused("TELECOM:4012", "a port-out is in progress")
        if self.upc != port.upc:
            raise Refused("TELECOM:4015", "wrong porting code", unknown=self.upc)
        if world.now.date() > _last_valid_day(sim, port):
            raise Refused("TELECOM:4016", "the porting code has lapsed")
        _require_eligible(sim, world)
        port.confirmed = True
        return {"status": "confirmed", "operator": port.operator, "working_days": 3}


@SERVICE.operation
class CancelPortOut(OnSim, Write):
    """Withdraw a port-out, confirmed or not, within 24 hours of its request; voids the code."""

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.TRIVIAL

    def effects(self, world: World) -> list[Effect]:
        return [WithdrawPortRequest(mobile=self.mobile)]

    def run(self, world: World) -> Result:
        sim = self._require(world)
        if not _can_withdraw(_require_port(sim), world):
            raise Refused("TELECOM:4017", "requested over 24 hours ago")
        sim.port = None
        return {"status": "withdrawn"}
