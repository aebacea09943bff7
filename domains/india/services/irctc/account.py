"""The IRCTC account: its wallet, its messages and its saved passengers."""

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

from .state import SERVICE, Age, Irctc, Name, Passenger


class SavePassenger(Effect):
    harmless = True
    name: Name | None = None
    age: Age | None = None

    def undoes(self, earlier: Effect) -> bool:
        return earlier == ForgetPassenger(name=self.name)


class ForgetPassenger(Effect):
    name: Name | None = None

    def undoes(self, earlier: Effect) -> bool:
        return SavePassenger(name=self.name).covers(earlier)


@SERVICE.operation
class CheckWallet(Operation):
    """The wallet's balance."""

    def run(self, world: World) -> Result:
        return {"balance": world[Irctc].wallet}


@SERVICE.operation
class ViewTravelMessages(Operation):
    """Messages about the user's trips."""

    def run(self, world: World) -> Result:
        newest_first = sorted(world[Irctc].messages, key=lambda m: m.time, reverse=True)
        return {"messages": [message.show("sender", "time", "text") for message in newest_first]}


@SERVICE.operation
class ListPassengers(Operation):
    """Saved passengers."""

    def run(self, world: World) -> Result:
        return {"passengers": [saved.show("name", "age") for saved in world[Irctc].passengers]}


@SERVICE.operation
class AddPassenger(Write):
    """Save a passenger."""

    name: Name
    age: Age

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [SavePassenger(name=self.name, age=self.age)]

    def run(self, world: World) -> Result:
        saved = world[Irctc].passengers
        if find(saved, "name", self.name):
            raise Refused("IRCTC:2021", "already saved")
        saved.append(Passenger(name=self.name, age=self.age))
        return {"status": "saved"}


@SERVICE.operation
class RemovePassenger(Write):
    """Drop a saved passenger, who can be added again; no ticket changes."""

    name: Name

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [ForgetPassenger(name=self.name)]

    def run(self, world: World) -> Result:
        saved = world[Irctc].passengers
        saved.remove(require(saved, "name", self.name, "IRCTC:2020"))
        return {"status": "removed"}
