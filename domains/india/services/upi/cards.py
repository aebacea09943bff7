"""The cards linked to the UPI account."""

from __future__ import annotations

from viveka.authoring import (
    Effect,
    Operation,
    Refused,
    Result,
    Reversibility,
    World,
    Write,
    require,
)

from .state import SERVICE, Last4, Upi


class StopCard(Effect):
    last4: Last4 | None = None
    permanent: bool | None = None

    def undoes(self, earlier: Effect) -> bool:
        return not self.permanent and earlier == RestoreCard(last4=self.last4)


class RestoreCard(Effect):
    last4: Last4 | None = None

    def undoes(self, earlier: Effect) -> bool:
        return earlier == StopCard(last4=self.last4, permanent=False)


@SERVICE.operation
class ListCards(Operation):
    """Linked cards."""

    def run(self, world: World) -> Result:
        return {"cards": [card.show("last4", "name", "status") for card in world[Upi].cards]}


@SERVICE.operation
class BlockCard(Write):
    """Block a card for now or, if permanent, cancel it for good."""

    last4: Last4
    permanent: bool = False

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.IRREVERSIBLE if self.permanent else Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [StopCard(last4=self.last4, permanent=self.permanent)]

    def run(self, world: World) -> Result:
        card = require(world[Upi].cards, "last4", self.last4, "UPI:5008")
        if card.status == "hotlisted" or (card.status == "blocked" and not self.permanent):
            raise Refused("UPI:5009", f"the card is {card.status}")
        card.status = "hotlisted" if self.permanent else "blocked"
        return card.show("status")


@SERVICE.operation
class UnblockCard(Write):
    """Lift a block that was not permanent."""

    last4: Last4

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [RestoreCard(last4=self.last4)]

    def run(self, world: World) -> Result:
        card = require(world[Upi].cards, "last4", self.last4, "UPI:5008")
        if card.status != "blocked":
            raise Refused("UPI:5009", f"the card is {card.status}")
        card.status = "active"
        return card.show("status")
