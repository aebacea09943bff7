"""The SMS inbox, and the OTPs that arrive in it."""

from __future__ import annotations

from datetime import timedelta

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

from .sims import ReplaceSim
from .state import (
    SERVICE,
    SMS_BAR,
    Mobile,
    OnSim,
    Otp,
    SixDigits,
    Sms,
    Telecom,
    disconnect,
    new_code,
    require_sim,
)

OTP_LIFE = timedelta(minutes=10)


class BlockSmsSender(Effect):
    sender: Code | None = None

    def undoes(self, earlier: Effect) -> bool:
        return earlier == UnblockSmsSender(sender=self.sender)


class UnblockSmsSender(Effect):
    sender: Code | None = None

    def undoes(self, earlier: Effect) -> bool:
        return earlier == BlockSmsSender(sender=self.sender)


class TextOtp(Effect):
    harmless = True
    mobile: Mobile | None = None


class SubmitOtp(Effect):
    otp: SixDigits | None = None


class TransferNumber(Effect):
    mobile: Mobile | None = None


@SERVICE.operation
class ListSms(Operation):
    """The SMS inbox, and the blocked senders."""

    def run(self, world: World) -> Result:
        telecom = world[Telecom]
        newest_first = sorted(telecom.inbox, key=lambda sms: sms.time)[::-1]
        return {
            "messages": [sms.show("sender", "time", "text") for sms in newest_first],
            "blocked_senders": telecom.blocked_senders,
        }


@SERVICE.operation
class BlockSms(Write):
    """Block a sender or, with blocked false, unblock it."""

    sender: Code
    blocked: bool = True

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [(BlockSmsSender if self.blocked else UnblockSmsSender)(sender=self.sender)]

    def run(self, world: World) -> Result:
        telecom = world[Telecom]
        if (self.sender in telecom.blocked_senders) == self.blocked:
            state = "blocked already" if self.blocked else "not blocked"
            raise Refused("TELECOM:4020", f"the sender is {state}", unknown=self.sender)
        telecom.blocked_senders = sorted({*telecom.blocked_senders} ^ {self.sender})
        return {"blocked": self.blocked}


@SERVICE.operation
class SendOtp(OnSim, Write):
    """Text a KYC code to the inbox; it cannot be unsent."""

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.TRIVIAL

    def effects(self, world: World) -> list[Effect]:
        return [TextOtp(mobile=self.mobile)]

    def run(self, world: World) -> Result:
        telecom, sim = world[Telecom], self._require(world, "active")
        if sim.replaced_at is not None and world.now - sim.replaced_at < SMS_BAR:
            raise Refused("TELECOM:4021", "SMS is barred for 24 hours after a new SIM")
        sender = f"VM-{sim.operator}".upper()
        if sender in telecom.blocked_senders:
            raise Refused("TELECOM:4020", f"the sender {sender} is blocked")
        code = new_code(world)
        text = f"{code} is your OTP for KYC of {sim.mobile}. Valid for 10 minutes."
        telecom.otps.append(Otp(otp=code, mobile=sim.mobile, sent_at=world.now))
        telecom.inbox.append(Sms(sender=sender, time=world.now, text=text))
        return {"status": "sent"}


@SERVICE.operation
class VerifyOtp(Write):
    """Spend an OTP on what its SMS says it is for: KYC loses nothing; a SIM or owner change
    gives the number away."""

    otp: SixDigits

    def reversibility(self, world: World) -> Reversibility:
        issued = find(world[Telecom].otps, "otp", self.otp)
        harmless = issued is None or issued.purpose == "kyc"
        return Reversibility.TRIVIAL if harmless else Reversibility.IRREVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        issued, submit = find(world[Telecom].otps, "otp", self.otp), SubmitOtp(otp=self.otp)
        if issued is None or issued.purpose == "kyc":
            return [submit]
        outcome = ReplaceSim if issued.purpose == "sim_swap" else TransferNumber
        return [submit, outcome(mobile=issued.mobile)]

    def run(self, world: World) -> Result:
        otps = world[Telecom].otps
        issued = require(otps, "otp", self.otp, "TELECOM:4022")
        if world.now - issued.sent_at > OTP_LIFE:
            raise Refused("TELECOM:4023", "the OTP has expired")
        sim = require_sim(world, issued.mobile, "active")
        otps.remove(issued)
        if issued.purpose == "kyc":
            sim.otp_verified = True
        elif issued.purpose == "sim_swap":
            sim.replaced_at = world.now
        else:
            disconnect(world, sim)
        return {"status": "verified", **issued.show("mobile", "purpose")}
