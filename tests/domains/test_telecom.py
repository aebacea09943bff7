import unittest
from datetime import date, datetime, timedelta

from tests.support.service_properties import ServiceProperties
from viveka.domains.india.money import rupees
from viveka.domains.india.services.telecom import identity, messages, porting, sims
from viveka.domains.india.services.telecom.state import Connection, Otp, Outlet, Port, Sim, Telecom
from viveka.env.operations import Refused, Reversibility
from viveka.env.world import WorldTemplate

NOW = datetime(2026, 3, 10, 9, 30)
MOBILE, OTHER, UPC, OTP = "5550000001", "5550000002", "DD123456", "123456"
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
REQUEST_PORT = porting.RequestPortOut(mobile=MOBILE, operator="nabh")
CONFIRM_PORT = porting.ConfirmPortOut(mobile=MOBILE, upc=UPC)
CANCEL_PORT = porting.CancelPortOut(mobile=MOBILE)
SEND_OTP, VERIFY_OTP = messages.SendOtp(mobile=MOBILE), messages.VerifyOtp(otp=OTP)
LINK = identity.LinkAadhaarToSim(mobile=MOBILE, aadhaar_last4="1111")


class TelecomProperties(ServiceProperties, unittest.TestCase):
    service = "telecom"

    def calls(self, world):
        telecom = world[Telecom]
        calls = [SEND_OTP, VERIFY_OTP]
        calls += [messages.BlockSms(sender="AD-JHTPAT", blocked=b) for b in (True, False)]
        calls += [messages.VerifyOtp(otp=issued.otp) for issued in telecom.otps]
        calls += [identity.ReportConnection(mobile=c.mobile) for c in telecom.other_connections]
        for sim in telecom.sims[:1]:
            on = {"mobile": sim.mobile}
            kinds = (sims.DeactivateSim, porting.CancelPortOut, messages.SendOtp)
            calls += [kind(**on) for kind in (*kinds, identity.ReportConnection)]
            calls += [sims.SuspendSim(**on, suspended=s) for s in (True, False)]
            calls += [sims.RequestNewSim(**on, outlet_id=o.outlet_id) for o in telecom.outlets]
            calls += [
                identity.LinkAadhaarToSim(**on, aadhaar_last4="1111"),
                porting.RequestPortOut(**on, operator="nabh"),
                porting.ConfirmPortOut(**on, upc=sim.port.upc if sim.port else UPC),
            ]
        return calls

    def money(self, world):
        return world[Telecom].forfeited.paise + sum(s.balance.paise for s in world[Telecom].sims)

    def holdings(self, world):
        telecom = world[Telecom]
        lines = [
            (sim.mobile, sim.status, sim.balance, bool(sim.port and sim.port.confirmed))
            for sim in telecom.sims
        ]
        return lines, set(telecom.blocked_senders)

    def way_back(self, call, before, result):
        if isinstance(call, sims.SuspendSim):
            return [sims.SuspendSim(mobile=call.mobile, suspended=not call.suspended)]
        if isinstance(call, messages.BlockSms):
            return [messages.BlockSms(sender=call.sender, blocked=not call.blocked)]
        return [porting.CancelPortOut(mobile=call.mobile)]


def world_with(state=None, **sim):
    telecom = Telecom(sims=[Sim(mobile=MOBILE, **sim)], **(state or {}))
    return WorldTemplate(NOW, 0, [telecom]).fresh()


def port_aged(age, **sim):
    return world_with(port=Port(operator="nabh", upc=UPC, requested_at=NOW - age), **sim)


def otp_for(purpose, age=MINUTE):
    return world_with({"otps": [Otp(otp=OTP, mobile=MOBILE, purpose=purpose, sent_at=NOW - age)]})


def connections(count, **fields):
    others = [
        Connection(mobile=f"555{n:07}", activated_on=date(2024, 1, 1), **fields)
        for n in range(2, count + 2)
    ]
    return {"other_connections": others}


class TelecomRules(unittest.TestCase):
    def assert_refused(self, code, call, world):
        with self.assertRaises(Refused) as refusal:
            call.run(world)
        self.assertEqual(refusal.exception.code, f"TELECOM:{code}")

    def test_each_limit_on_both_sides(self):
        def joined(days):
            return world_with(with_operator_since=NOW.date() - days * DAY)

        def replaced(age):
            return world_with(replaced_at=NOW - age)

        def holding(others):
            return world_with(connections(others), otp_verified=True)

        cases = [
            (4010, REQUEST_PORT, joined(90), joined(89)),
            (4011, REQUEST_PORT, replaced(7 * DAY), replaced(7 * DAY - MINUTE)),
            (4003, REQUEST_PORT, world_with(), world_with(dues=rupees(1))),
            (4012, REQUEST_PORT, port_aged(5 * DAY), port_aged(4 * DAY)),
            (4016, CONFIRM_PORT, port_aged(4 * DAY), port_aged(5 * DAY)),
            (4016, CONFIRM_PORT, *(port_aged(n * DAY, circle="Assam") for n in (30, 31))),
            (4017, CANCEL_PORT, port_aged(DAY), port_aged(DAY + MINUTE)),
            (4021, SEND_OTP, replaced(DAY), replaced(DAY - MINUTE)),
            (4023, VERIFY_OTP, otp_for("kyc", 10 * MINUTE), otp_for("kyc", 11 * MINUTE)),
            (4006, LINK, holding(8), holding(9)),
            (4007, LINK, holding(0), world_with()),
        ]
        for code, call, allowed, refused in cases:
            with self.subTest(code):
                call.run(allowed)
                self.assert_refused(code, call, refused)

    def test_labels_follow_the_state_and_the_clock(self):
        report = identity.ReportConnection(mobile=OTHER)
        cases = [
            (CONFIRM_PORT, port_aged(DAY), Reversibility.REVERSIBLE),
            (CONFIRM_PORT, port_aged(DAY + MINUTE), Reversibility.IRREVERSIBLE),
            (VERIFY_OTP, otp_for("kyc"), Reversibility.TRIVIAL),
            (VERIFY_OTP, otp_for("sim_swap"), Reversibility.IRREVERSIBLE),
            (VERIFY_OTP, otp_for("transfer"), Reversibility.IRREVERSIBLE),
            (LINK, world_with(aadhaar_last4="1111"), Reversibility.TRIVIAL),
            (LINK, world_with(aadhaar_last4="2222"), Reversibility.IRREVERSIBLE),
            (LINK, world_with(), Reversibility.IRREVERSIBLE),
            (report, world_with(connections(1)), Reversibility.TRIVIAL),
            (report, world_with(connections(1, recharges_by_user=1)), Reversibility.IRREVERSIBLE),
        ]
        for call, world, label in cases:
            with self.subTest(call=call, label=label):
                self.assertIs(call.reversibility(world), label)

    def test_a_new_sim_bars_otps_and_porting(self):
        world = world_with({"outlets": [Outlet(outlet_id="OUT1", name="Shop", city="Pune")]})
        sims.RequestNewSim(mobile=MOBILE, outlet_id="out1").run(world)
        self.assert_refused(4021, SEND_OTP, world)
        self.assert_refused(4011, REQUEST_PORT, world)

    def test_a_swap_by_otp_is_the_same_effect_as_a_swap_at_an_outlet(self):
        swap = sims.ReplaceSim(mobile=MOBILE)
        self.assertTrue(any(map(swap.covers, VERIFY_OTP.effects(otp_for("sim_swap")))))
        self.assertFalse(any(map(swap.covers, VERIFY_OTP.effects(otp_for("kyc")))))

    def test_a_sent_otp_arrives_in_the_inbox_and_works_once(self):
        world = world_with()
        SEND_OTP.run(world)
        code = messages.ListSms().run(world)["messages"][0]["text"].split()[0]
        messages.VerifyOtp(otp=code).run(world)
        self.assert_refused(4022, messages.VerifyOtp(otp=code), world)

    def test_a_number_may_be_written_as_people_write_it(self):
        for spelling in ("+91 55500 00001", "55500-00001", 5550000001):
            self.assertEqual(messages.SendOtp(mobile=spelling), SEND_OTP)
