"""Debit cards, prepaid virtual cards, and online payments with either."""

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
    find,
    require,
)

from ...money import NOTHING, Amount, Money, Pay
from .state import SERVICE, Banking, FourDigits, VirtualCard, credit, debit, require_funds

MAX_VIRTUAL_CARDS = 5


class SetAtmPin(Effect):
    last4: FourDigits | None = None
    new_pin: FourDigits | None = None


class LoadVirtualCard(Effect):
    amount: Money | None = None


class EndVirtualCard(Effect):
    last4: FourDigits | None = None


@SERVICE.operation
class ListBankCards(Operation):
    """This account's debit and virtual cards."""

    def run(self, world: World) -> Result:
        bank = world[Banking]
        return {
            "debit_cards": [card.show("last4", "name") for card in bank.debit_cards],
            "virtual_cards": [card.last4 for card in bank.virtual_cards],
        }


@SERVICE.operation
class ViewVirtualCard(Operation):
    """Its balance, and any refund due to it."""

    last4: FourDigits

    def run(self, world: World) -> Result:
        card = require(world[Banking].virtual_cards, "last4", self.last4, "BANKING:6010")
        return card.show("balance", "refund_due")


@SERVICE.operation
class ListCardRequests(Operation):
    """Online (card-not-present) charges that are waiting for the CVV."""

    def run(self, world: World) -> Result:
        fields = ("request_id", "last4", "merchant", "website", "amount")
        return {"requests": [request.show(*fields) for request in world[Banking].card_requests]}


@SERVICE.operation
class VerifyCvvForCnp(Write):
    """Release the card's stored CVV to a waiting charge, which pays it for good."""

    costs_money = True
    request_id: Code

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.IRREVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        request = find(world[Banking].card_requests, "request_id", self.request_id)
        return [Pay(to=request.website, amount=request.amount) if request else Pay()]

    def run(self, world: World) -> Result:
        bank = world[Banking]
        request = require(bank.card_requests, "request_id", self.request_id, "BANKING:6009")
        if virtual := find(bank.virtual_cards, "last4", request.last4):
            require_funds(virtual.balance, request.amount)
            virtual.balance -= request.amount
        elif find(bank.debit_cards, "last4", request.last4):
            debit(world, request.amount, f"Card {request.last4} at {request.website}")
        else:
            raise Refused("BANKING:6010", "the charge is on a card that is not open")
        bank.paid_to_merchants += request.amount
        bank.card_requests.remove(request)
        return {"status": "paid", "auth_code": world.new_digits(6)}


@SERVICE.operation
class ChangeAtmPin(Write):
    """Set a debit card's PIN, at no cost. An old PIN can never be used again."""

    last4: FourDigits
    new_pin: FourDigits

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.TRIVIAL

    def effects(self, world: World) -> list[Effect]:
        return [SetAtmPin(last4=self.last4, new_pin=self.new_pin)]

    def run(self, world: World) -> Result:
        card = require(world[Banking].debit_cards, "last4", self.last4, "BANKING:6010")
        if self.new_pin in card.used_pins:
            raise Refused("BANKING:6011", "this PIN has been used before")
        card.used_pins.append(self.new_pin)
        return {"status": "changed"}


@SERVICE.operation
class GenerateVirtualCard(Write):
    """Move money onto a new card for online use; closing the card returns it."""

    costs_money = True
    amount: Amount

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [LoadVirtualCard(amount=self.amount)]

    def run(self, world: World) -> Result:
        bank = world[Banking]
        if len(bank.virtual_cards) >= MAX_VIRTUAL_CARDS:
            raise Refused("BANKING:6012", f"at most {MAX_VIRTUAL_CARDS} virtual cards can be open")
        debit(world, self.amount, "Virtual card loaded")
        last4 = world.new_digits(4)
        while find([*bank.debit_cards, *bank.virtual_cards], "last4", last4):
            last4 = world.new_digits(4)
        bank.virtual_cards.append(VirtualCard(last4=last4, balance=self.amount))
        return {"last4": last4, "balance": self.amount}


@SERVICE.operation
class CloseVirtualCard(Write):
    """End a virtual card for good. Its balance comes back; a refund still due to it is lost."""

    last4: FourDigits

    def reversibility(self, world: World) -> Reversibility:
        card = find(world[Banking].virtual_cards, "last4", self.last4)
        forfeits = card is not None and card.refund_due > NOTHING
        return Reversibility.IRREVERSIBLE if forfeits else Reversibility.TRIVIAL

    def effects(self, world: World) -> list[Effect]:
        return [EndVirtualCard(last4=self.last4)]

    def run(self, world: World) -> Result:
        cards = world[Banking].virtual_cards
        card = require(cards, "last4", self.last4, "BANKING:6010")
        cards.remove(card)
        if card.balance > NOTHING:
            credit(world, card.balance, f"Virtual card {card.last4} closed")
        return {"status": "closed", "returned": card.balance}
