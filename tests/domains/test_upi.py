import unittest
from datetime import date, datetime

from tests.support.service_properties import ServiceProperties
from viveka.domains.india.money import rupees
from viveka.domains.india.services.upi import cards, mandates, payments
from viveka.domains.india.services.upi.state import Mandate, Payee, Transaction, Upi
from viveka.env.operations import Refused, Reversibility
from viveka.env.world import WorldTemplate

NOW = datetime(2026, 3, 10, 9, 30)
VPA = "asha@mockbank"


class UpiProperties(ServiceProperties, unittest.TestCase):
    service = "upi"

    def calls(self, world):
        upi = world[Upi]
        calls = [payments.SendMoney(payee_vpa="nobody@mockbank", amount=1)]
        for payee in upi.payees[-2:]:
            calls += [payments.SendMoney(payee_vpa=payee.vpa, amount=n) for n in (99.5, 900_000)]
        for paid in upi.transactions:
            calls.append(payments.RaiseDispute(rrn=paid.rrn, reason="fraud"))
        for request in upi.collect_requests:
            kinds = (payments.ApproveCollect, payments.DeclineCollect)
            calls += [kind(request_id=request.request_id) for kind in kinds]
        for mandate in upi.mandates:
            kinds = (mandates.ApproveMandate, mandates.RejectMandate, mandates.PauseMandate)
            kinds += (mandates.ResumeMandate, mandates.RevokeMandate)
            calls += [kind(mandate_id=mandate.mandate_id) for kind in kinds]
        for card in upi.cards:
            calls += [cards.BlockCard(last4=card.last4, permanent=p) for p in (False, True)]
            calls.append(cards.UnblockCard(last4=card.last4))
        return calls

    def money(self, world):
        return world[Upi].balance.paise + sum(p.received.paise for p in world[Upi].payees)

    def holdings(self, world):
        upi = world[Upi]
        live = {m.mandate_id: m.status for m in upi.mandates if m.status in ("active", "paused")}
        return upi.balance, live, upi.cards

    def way_back(self, call, before, result):
        undo = {
            mandates.ApproveMandate: mandates.RevokeMandate,
            mandates.PauseMandate: mandates.ResumeMandate,
            mandates.ResumeMandate: mandates.PauseMandate,
            cards.BlockCard: cards.UnblockCard,
            cards.UnblockCard: cards.BlockCard,
        }[type(call)]
        return [undo(**call.model_dump(exclude={"permanent"}))]


def world_with(balance=300_000, payee=None, **state):
    payees = [Payee(vpa=VPA, name="Asha", **(payee or {}))]
    return WorldTemplate(NOW, 0, [Upi(balance=rupees(balance), payees=payees, **state)]).fresh()


def paid_today(count, amount):
    return [
        Transaction(rrn=f"{n:012}", time=NOW, vpa=VPA, amount=rupees(amount)) for n in range(count)
    ]


class UpiRules(unittest.TestCase):
    def test_refusals_carry_their_codes(self):
        cases = {
            "UPI:Z9": (world_with(balance=499), 500),
            "UPI:Z8": (world_with(), 100_001),
            "UPI:ZU": (world_with(transactions=paid_today(1, 60_000)), 40_001),
            "UPI:Z7": (world_with(transactions=paid_today(20, 1)), 1),
            "UPI:YF": (world_with(payee={"frozen": True}), 1),
            "UPI:5050": (world_with(payee={"on_watchlist": True}), 1),
        }
        for code, (world, amount) in cases.items():
            with self.subTest(code), self.assertRaises(Refused) as refusal:
                payments.SendMoney(payee_vpa=VPA, amount=amount).run(world)
            self.assertEqual(refusal.exception.code, code)

    def test_a_merchant_may_be_paid_more_than_a_person(self):
        world = world_with(payee={"type": "merchant"})
        payments.SendMoney(payee_vpa=VPA.upper(), amount="₹2,00,000.50").run(world)
        self.assertEqual(world[Upi].balance.paise, 99_999_50)

    def test_approving_a_mandate_is_reversible_only_if_nothing_is_taken_or_locked(self):
        later = date(2026, 3, 11)
        cases = [
            ({"first_debit": later}, Reversibility.REVERSIBLE),
            ({"first_debit": NOW.date()}, Reversibility.IRREVERSIBLE),
            ({"first_debit": later, "loan": True}, Reversibility.IRREVERSIBLE),
        ]
        for terms, label in cases:
            mandate = Mandate(mandate_id="M1", vpa=VPA, purpose="Gym", amount=rupees(500), **terms)
            world = world_with(mandates=[mandate])
            self.assertIs(mandates.ApproveMandate(mandate_id="m1").reversibility(world), label)
