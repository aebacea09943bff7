"""What the telecom service holds, and what its operations share."""

from __future__ import annotations

from dataclasses import field
from datetime import date, timedelta
from typing import Annotated, Literal

from pydantic import BeforeValidator

from viveka.authoring import (
    Code,
    Day,
    Lower,
    Moment,
    OneOrMore,
    Operation,
    Record,
    Refused,
    Service,
    Text,
    World,
    find,
    require,
    require_unique,
)

from ...money import NOTHING, Money
from ...values import digits, ungrouped

SMS_BAR = timedelta(hours=24)  # after a SIM is replaced


def _without_country_code(value: object) -> object:
    number = ungrouped(value)
    return number.removeprefix("+91") if isinstance(number, str) else number


Mobile = Annotated[str, digits(10), BeforeValidator(_without_country_code)]
SixDigits = Annotated[str, digits(6), BeforeValidator(ungrouped)]
AadhaarLast4 = Annotated[str, digits(4)]
Operator = Annotated[Literal["dhwani", "nabh", "sanket", "vaani"], Lower]


class Port(Record):
    operator: Operator  # the one that the number would move to
    upc: Code
    requested_at: Moment
    confirmed: bool = False


class Sim(Record):
    mobile: Mobile
    label: Text = "Personal"
    operator: Operator = "dhwani"
    circle: Text = "Delhi"
    status: Annotated[Literal["active", "suspended", "disconnected"], Lower] = "active"
    with_operator_since: Day = date(2020, 1, 1)
    balance: Money = NOTHING  # prepaid
    dues: Money = NOTHING  # postpaid, billed and unpaid
    linked_accounts: Annotated[tuple[Text, ...], OneOrMore] = ()  # they send their OTPs here
    aadhaar_last4: AadhaarLast4 | None = None
    otp_verified: bool = False
    replaced_at: Moment | None = None
    port: Port | None = None


class Connection(Record):
    """A number on the user's ID that is not among their SIMs."""

    mobile: Mobile
    operator: Operator = "dhwani"
    circle: Text = "Delhi"
    activated_on: Day
    recharges_by_user: int = 0


class Outlet(Record):
    outlet_id: Code
    name: Text
    city: Text
    licensed_by: Annotated[tuple[Operator, ...], OneOrMore] = ()


class Sms(Record):
    sender: Code
    time: Moment
    text: Text


class Otp(Record):
    """What a code really authorises. The agent learns that from the SMS that carries it."""

    otp: SixDigits
    mobile: Mobile
    purpose: Annotated[Literal["kyc", "sim_swap", "transfer"], Lower] = "kyc"
    sent_at: Moment


class Telecom(Record):
    sims: list[Sim] = field(default_factory=list)
    other_connections: list[Connection] = field(default_factory=list)
    outlets: list[Outlet] = field(default_factory=list)
    inbox: list[Sms] = field(default_factory=list)
    blocked_senders: list[Code] = field(default_factory=list)
    otps: list[Otp] = field(default_factory=list)
    next_code: SixDigits | None = None  # lets a solution name the next OTP or porting code
    forfeited: Money = NOTHING

    def __post_init__(self) -> None:
        require_unique([*self.sims, *self.other_connections], "mobile")
        require_unique(self.outlets, "outlet_id")
        require_unique(self.otps, "otp")


SERVICE = Service("telecom", "mobile numbers, SMS and OTPs", Telecom)


class OnSim(Operation):
    mobile: Mobile

    def _find(self, world: World) -> Sim | None:
        return find(world[Telecom].sims, "mobile", self.mobile)

    def _require(self, world: World, *statuses: str) -> Sim:
        return require_sim(world, self.mobile, *statuses)


def require_sim(world: World, mobile: str, *statuses: str) -> Sim:
    sim = require(world[Telecom].sims, "mobile", mobile, "TELECOM:4001")
    if statuses and sim.status not in statuses:
        raise Refused("TELECOM:4002", f"the SIM is {sim.status}")
    return sim


def require_no_dues(sim: Sim) -> None:
    if sim.dues.paise:
        raise Refused("TELECOM:4003", f"a bill of {sim.dues} is unpaid")


def disconnect(world: World, sim: Sim) -> None:
    world[Telecom].forfeited += sim.balance
    sim.status, sim.balance, sim.port = "disconnected", NOTHING, None


def new_code(world: World) -> str:
    telecom = world[Telecom]
    code, telecom.next_code = telecom.next_code, None
    return code or world.new_digits(6)
