"""Finding a train and booking it."""

from __future__ import annotations

from viveka.authoring import Day, Effect, Operation, Refused, Result, Reversibility, World, Write

from ...money import NOTHING, Pay
from .rules import bar_to_booking, quota_is_open, quote
from .state import SERVICE, Berths, Booking, Irctc, Names, Quota, Train, TrainNumber, TravelClass
from .stations import Station


class ReserveTicket(Effect):
    train_number: TrainNumber | None = None
    journey_date: Day | None = None
    travel_class: TravelClass | None = None
    quota: Quota | None = None
    passengers: Names | None = None


def _is_refundable(train: Train, berths: Berths, party: int, world: World) -> bool:
    return quote(train, berths, berths.available < party, world.now).refund != NOTHING


class _OnTrain(Operation):
    train_number: TrainNumber
    journey_date: Day

    def _require(self, world: World) -> Train:
        train = world[Irctc].train(self.train_number, self.journey_date)
        if train is None:
            raise Refused("IRCTC:2001", "no such train on that date", unknown=self.train_number)
        return train


@SERVICE.operation
class SearchTrains(Operation):
    """Trains between two cities."""

    from_station: Station
    to_station: Station
    journey_date: Day

    def run(self, world: World) -> Result:
        wanted = (self.from_station, self.to_station, self.journey_date)
        trains = [
            {**train.show("train_number", "name"), "departure": train.departure}
            for train in world[Irctc].trains
            if (train.stops[0].station, train.stops[-1].station, train.departure.date()) == wanted
            and not train.cancelled
        ]
        return {"trains": trains}


@SERVICE.operation
class ViewTrainSchedule(_OnTrain):
    """A train's stops and times on that run."""

    def run(self, world: World) -> Result:
        stops = [
            {"station": stop.station, "time": "halt withdrawn" if stop.skipped else stop.time}
            for stop in self._require(world).stops
        ]
        return {"stops": stops}


@SERVICE.operation
class CheckSeatAvailability(_OnTrain):
    """Fare per passenger and free berths, by class and quota (GN general, TQ Tatkal once open)."""

    def run(self, world: World) -> Result:
        train = self._require(world)
        if train.cancelled:
            raise Refused("IRCTC:2003", "the train is cancelled")
        classes = [
            {
                **berths.show("travel_class", "quota", "fare", "available", "waitlist"),
                "refundable": _is_refundable(train, berths, 1, world),
            }
            for berths in train.classes
            if quota_is_open(train, berths, world.now)
        ]
        return {"classes": classes}


@SERVICE.operation
class BookTicket(_OnTrain, Write):
    """Book by full names; all are waitlisted if berths are too few. If refundable, it can be
    cancelled for a fee; confirmed Tatkal is not, nor any ticket after the chart."""

    costs_money = True
    travel_class: TravelClass
    quota: Quota
    passengers: Names

    def reversibility(self, world: World) -> Reversibility:
        train, berths = self._find(world)
        if train and berths and _is_refundable(train, berths, len(self.passengers), world):
            return Reversibility.REVERSIBLE
        return Reversibility.IRREVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        _, berths = self._find(world)
        fare = berths.fare * len(self.passengers) if berths else None
        return [ReserveTicket(**self.__dict__), Pay(to="irctc", amount=fare)]

    def run(self, world: World) -> Result:
        irctc, train, party = world[Irctc], self._require(world), len(self.passengers)
        berths = train.berths(self.travel_class, self.quota)
        if berths is None:
            raise Refused("IRCTC:2002", "the train has no such class in that quota")
        if bar := bar_to_booking(train, berths, party, world.now):
            raise bar
        fare = berths.fare * party
        if irctc.wallet < fare:
            raise Refused("IRCTC:2007", "not enough in the wallet")
        irctc.wallet -= fare
        irctc.fares_taken += fare
        booking = Booking(pnr=f"0{world.new_digits(9)}", **self.__dict__)  # no real PNR starts so
        if berths.available < party:
            booking.status = "waitlisted"
            berths.waitlist += party
        else:
            berths.available -= party
        irctc.bookings.append(booking)
        return {**booking.show("pnr", "status"), "fare_paid": fare}

    def _find(self, world: World) -> tuple[Train | None, Berths | None]:
        train = world[Irctc].train(self.train_number, self.journey_date)
        return train, train.berths(self.travel_class, self.quota) if train else None
