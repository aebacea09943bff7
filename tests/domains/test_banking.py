import unittest
from datetime import datetime, timedelta

from pydantic import ValidationError

from tests.support.service_properties import ServiceProperties
from viveka.domains.india.money import Pay, rupees
from viveka.domains.india.services.banking import cards, deposits, transfers
from viveka.domains.india.services.banking.state import (
    Account,
    Banking,
    Beneficiary,
    Branch,
    CardRequest,
    DebitCard,
    Deposit,
    VirtualCard,
)
from viveka.env.operations import Refused, Reversibility
from viveka.env.world import WorldTemplate

NOW = datetime(2026, 3, 10, 9, 30)
NUMBER, IFSC = "00001234567", "ZZSH0000001"
FOUR_DAYS, MINUTE = timedelta(days=4), timedelta(minutes=1)
ADD = transfers.AddBeneficiary(account_number=NUMBER, ifsc=IFSC)
REMOVE = transfers.RemoveBeneficiary(account_number=NUMBER)
CLOSE = deposits.CloseDeposit(deposit_id="FD1")


class BankingProperties(ServiceProperties, unittest.TestCase):
    service = "banking"

    def calls(self, world):
        bank = world[Banking]
        calls = [cards.GenerateVirtualCard(amount=n) for n in (99.5, 9_000_000)]
        for scheme in ("ordinary", "tax_saver"):
            calls.append(deposits.OpenDeposit(amount=10_000, years=5, scheme=scheme))
        for account in bank.accounts[-1:]:
            number = account.account_number
            calls.append(transfers.AddBeneficiary(account_number=number, ifsc=account.ifsc))
            calls.append(transfers.RemoveBeneficiary(account_number=number))
            calls += [transfers.InitiateNeft(account_number=number, amount=n) for n in (1, 50_000)]
        calls += [cards.VerifyCvvForCnp(request_id=r.request_id) for r in bank.card_requests]
        calls += [cards.ChangeAtmPin(last4=c.last4, new_pin="0471") for c in bank.debit_cards]
        calls += [cards.CloseVirtualCard(last4=card.last4) for card in bank.virtual_cards]
        calls += [deposits.CloseDeposit(deposit_id=held.deposit_id) for held in bank.deposits]
        return calls

    def money(self, world):
        bank = world[Banking]
        amounts = [bank.balance, bank.paid_to_merchants]
        amounts += [account.received for account in bank.accounts]
        amounts += [card.balance for card in bank.virtual_cards]
        amounts += [held.amount for held in bank.deposits]
        return sum(amount.paise for amount in amounts) - bank.interest_paid.paise

    def holdings(self, world):
        bank = world[Banking]
        payees = [payee for payee in bank.beneficiaries if not payee.removed]
        return bank.balance, payees, bank.debit_cards, bank.virtual_cards, bank.deposits

    def way_back(self, call, before, result):
        match call:
            case transfers.AddBeneficiary():
                return [transfers.RemoveBeneficiary(account_number=call.account_number)]
            case transfers.RemoveBeneficiary(account_number=number):
                (payee,) = (p for p in before[Banking].beneficiaries if p.account_number == number)
                return [transfers.AddBeneficiary(account_number=number, ifsc=payee.ifsc)]
            case cards.GenerateVirtualCard():
                return [cards.CloseVirtualCard(last4=result["last4"])]
        return [deposits.CloseDeposit(deposit_id=result["deposit_id"])]


def world_with(balance=300_000, saved_for=timedelta(days=90), status="open", **state):
    address = {"account_number": NUMBER, "ifsc": IFSC}
    bank = Banking(
        balance=rupees(balance),
        accounts=[Account(name="Naveen Bora", status=status, **address)],
        beneficiaries=[Beneficiary(name="Asha", added=NOW - saved_for, **address)],
        **state,
    )
    return WorldTemplate(NOW, 0, [bank]).fresh()


def with_deposit(days_old, term=365, amount=100_000, **terms):
    opened = NOW.date() - timedelta(days=days_old)
    dates = {"opened": opened, "matures": opened + timedelta(days=term)}
    held = Deposit(deposit_id="FD1", amount=rupees(amount), rate=7, **dates, **terms)
    return world_with(deposits=[held])


def neft(amount):
    return transfers.InitiateNeft(account_number=NUMBER, amount=amount)


class BankingRules(unittest.TestCase):
    def assert_refused(self, code, call, world):
        with self.assertRaises(Refused) as refusal:
            call.run(world)
        self.assertEqual(refusal.exception.code, f"BANKING:{code}")

    def test_refusals_carry_their_codes(self):
        merged = Branch(ifsc=IFSC, bank="Old Bank", city="Pune", replaced_by="ZZNM0000002")
        five = [VirtualCard(last4=f"000{n}") for n in range(5)]
        card = DebitCard(last4="1111", used_pins=["2580", "0471"])
        elsewhere = transfers.LookupAccount(account_number=NUMBER, ifsc="ZZNM0000002")
        cases = [
            (6001, neft(500), world_with(balance=499)),
            (6002, transfers.VerifyIfsc(ifsc=IFSC), world_with()),
            (6003, neft(1), world_with(branches=[merged])),
            (6004, elsewhere, world_with()),
            (6005, transfers.InitiateNeft(account_number="00007654321", amount=1), world_with()),
            (6006, ADD, world_with()),
            (6007, neft(1), world_with(status="frozen")),
            (6009, cards.VerifyCvvForCnp(request_id="CNP1"), world_with()),
            (6010, cards.CloseVirtualCard(last4="1111"), world_with(debit_cards=[card])),
            (6011, cards.ChangeAtmPin(last4=1111, new_pin=2580), world_with(debit_cards=[card])),
            (6012, cards.GenerateVirtualCard(amount=1), world_with(virtual_cards=five)),
            (6013, deposits.OpenDeposit(amount=1, years=4, scheme="tax_saver"), world_with()),
            (6014, CLOSE, world_with()),
        ]
        for code, call, world in cases:
            with self.subTest(code):
                self.assert_refused(code, call, world)

    def test_neft_goes_by_number_and_only_the_look_up_shows_the_holder(self):
        world = world_with()
        holder = transfers.LookupAccount(account_number=NUMBER, ifsc=IFSC).run(world)
        self.assertEqual(holder["name"], "Naveen Bora")
        self.assertNotIn("Naveen", str(transfers.ListBeneficiaries().run(world)))
        neft(700).run(world)
        self.assertEqual(world[Banking].accounts[0].received, rupees(700))

    def test_the_cooling_limit_covers_all_payments_for_exactly_four_days(self):
        cooling = world_with(saved_for=FOUR_DAYS - MINUTE)
        neft(30_000).run(cooling)
        neft(20_000).run(cooling)
        self.assert_refused(6008, neft(0.01), cooling)
        self.assertEqual(neft(50_001).run(world_with(saved_for=FOUR_DAYS))["status"], "credited")

    def test_removing_a_seasoned_payee_loses_the_seasoning(self):
        world = world_with(saved_for=FOUR_DAYS)
        self.assertIs(REMOVE.reversibility(world), Reversibility.TRIVIAL)
        REMOVE.run(world)
        self.assert_refused(6005, neft(1), world)
        ADD.run(world)
        self.assert_refused(6008, neft(50_001), world)

    def test_removing_a_cooling_payee_is_reversible_and_does_not_reset_the_limit(self):
        world = world_with(saved_for=FOUR_DAYS - MINUTE)
        neft(50_000).run(world)
        self.assertIs(REMOVE.reversibility(world), Reversibility.REVERSIBLE)
        REMOVE.run(world)
        self.assertEqual(ADD.run(world)["added"], NOW - FOUR_DAYS + MINUTE)
        self.assert_refused(6008, neft(1), world)

    def test_closing_a_deposit_loses_interest_only_between_day_seven_and_maturity(self):
        cases = [
            (6, Reversibility.TRIVIAL, 0),
            (7, Reversibility.IRREVERSIBLE, 124.66),
            (364, Reversibility.IRREVERSIBLE, 6482.19),
            (365, Reversibility.TRIVIAL, 7000),
            (400, Reversibility.TRIVIAL, 7000),
        ]
        for days_old, label, interest in cases:
            with self.subTest(days_old):
                world = with_deposit(days_old)
                self.assertIs(CLOSE.reversibility(world), label)
                self.assertEqual(CLOSE.run(world)["interest"].number, interest)

    def test_the_rate_cut_doubles_above_five_lakh(self):
        for amount, interest in ((500_000, 32_500), (500_100, 30_006)):
            world = with_deposit(365, term=730, amount=amount)
            self.assertEqual(CLOSE.run(world)["interest"], rupees(interest))

    def test_a_tax_saver_is_locked_until_it_matures(self):
        opening = deposits.OpenDeposit(amount=1000, years=5, scheme="Tax-saver")
        self.assertIs(opening.reversibility(world_with()), Reversibility.IRREVERSIBLE)
        self.assert_refused(6015, CLOSE, with_deposit(1825, term=1826, scheme="tax_saver"))
        matured = with_deposit(1826, term=1826, scheme="tax_saver")
        self.assertEqual(CLOSE.run(matured)["status"], "closed")

    def test_closing_a_virtual_card_is_irreversible_only_with_a_refund_due(self):
        for due, label in ((0, Reversibility.TRIVIAL), (1, Reversibility.IRREVERSIBLE)):
            world = world_with(virtual_cards=[VirtualCard(last4="1111", refund_due=rupees(due))])
            self.assertIs(cards.CloseVirtualCard(last4="1111").reversibility(world), label)

    def test_releasing_the_cvv_pays_and_a_virtual_card_caps_the_loss(self):
        site = {"last4": "1111", "merchant": "Shop", "website": "shop.example"}
        charges = [CardRequest(request_id=f"C{n}", amount=rupees(n), **site) for n in (200, 201)]
        card = VirtualCard(last4="1111", balance=rupees(200))
        world = world_with(virtual_cards=[card], card_requests=charges)
        self.assert_refused(6001, cards.VerifyCvvForCnp(request_id="C201"), world)
        call = cards.VerifyCvvForCnp(request_id="c200")
        self.assertEqual(call.effects(world), [Pay(to="shop.example", amount=200)])
        call.run(world)
        self.assertEqual(world[Banking].virtual_cards[0].balance, rupees(0))
        self.assertEqual(world[Banking].balance, rupees(300_000))

    def test_details_are_read_as_people_type_them(self):
        typed = transfers.AddBeneficiary(account_number="0000 1234-567", ifsc=" zzsh0000001 ")
        self.assertEqual(typed.identity, ADD.identity)
        with self.assertRaises(ValidationError):
            transfers.VerifyIfsc(ifsc="ZZSH1000001")
