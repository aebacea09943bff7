"""A booked ticket: looking it up, changing it and giving it up."""

from __future__ import annotations

from datetime import timedelta
from typing import Annotated, Literal, NamedTuple

from viveka.authoring import (
    Effect,
    Lower,
    Operation,
    Refused,
    Result,
    Reversibility,
    World,
    Write,
    find,
    require,
)

from ...money import NOTHING, Money
from . import rules
from .state import SERVICE, Berths, Booking, Irctc, Meal, Names, Pnr, Train
from .stations import Station


class SurrenderTicket(Effect):
    pnr: Pnr | None = None
    passengers: Names | None = None
    by: Annotated[Literal["cancellation", "tdr"], Lower] | None = None
    refund: Money | None = None


class MoveBoardingPoint(Effect):
    pnr: Pnr | None = None
    boarding_point: Station | None = None


class SetTrainMeal(Effect):
    harmless = True
    pnr: Pnr | None = None
    meal: Meal | None = None


class _Ticket(NamedTuple):
    booking: Booking
    train: Train
    berths: Berths

    def quote(self, world: World) -> rules.Quote:
        return rules.quote_booking(*self, world.now)

    @property
    def fare(self) -> Money:
        return self.berths.fare * len(self.booking.passengers)


class _OnPnr(Operation):
    pnr: Pnr

    def _find(self, world: World) -> _Ticket | None:
        booking = find(world[Irctc].bookings, "pnr", self.pnr)
        return _Ticket(booking, *world[Irctc].place_of(booking)) if booking else None

    def _require(self, world: World) -> _Ticket:
        booking = require(world[Irctc].bookings, "pnr", self.pnr, "IRCTC:2010")
        return _Ticket(booking, *world[Irctc].place_of(booking))

    def _require_live(self, world: World) -> _Ticket:
        ticket = self._require(world)
        if not ticket.booking.is_live:
            raise Refused("IRCTC:2011", f"the ticket's status is {ticket.booking.status}")
        return ticket

    def _require_before_chart(self, world: World) -> _Ticket:
        ticket = self._require_live(world)
        if rules.is_charted(ticket.train, world.now):
            raise Refused("IRCTC:E2032", "the chart is prepared")
        return ticket


def _can_board(train: Train, station: str) -> bool:
    return any(stop.station == station and not stop.skipped for stop in train.stops[1:-1])


@SERVICE.operation
class ViewBookingHistory(Operation):
    """The user's bookings, in brief."""

    def run(self, world: World) -> Result:
        irctc, rows = world[Irctc], []
        for booking in irctc.bookings:
            stops = irctc.place_of(booking)[0].stops
            row = booking.show("pnr", "journey_date")
            row |= {"from": stops[0].station, "to": stops[-1].station}
            rows.append(row if booking.is_live else row | booking.show("status"))
        return {"bookings": rows}


@SERVICE.operation
class CheckPnr(_OnPnr):
    """A ticket's passengers and status, how its train is running, and the refund due."""

    def run(self, world: World) -> Result:
        booking, train, berths = ticket = self._require(world)
        running = f"{train.late_minutes} min late" if train.late_minutes else "on time"
        result = {
            **booking.show("status", "passengers", "train_number", "travel_class", "quota", "meal"),
            "departure": train.departure,
            "boarding_point": booking.boarding_point or train.stops[0].station,
            "to": train.stops[-1].station,
            "train_status": "cancelled" if train.cancelled else running,
            "fare_paid": ticket.fare,
        }
        if not booking.is_live:
            return result
        refund, rule = ticket.quote(world)
        result |= {
            "chart_time": rules.chart_time(train.departure, world.now),
            "boarding_changes_left": int(booking.boarding_point is None),
            "free_berths": 0 if train.cancelled else berths.available,
            "refund_if_cancelled_now": refund * len(booking.passengers),
            "refund_rule": rule,
        }
        if rules.refunds_itself(booking, train, world.now):
            result["automatic_refund_if_left_alone"] = ticket.fare
        return result


@SERVICE.operation
class CancelBooking(_OnPnr, Write):
    """Cancel the named passengers, or all, for a fee; refused after the chart. Rebooking is a
    way back only with some refund and free berths. A waitlist place is lost, but has no value."""

    costs_money = True
    passengers: Names = ()

    def reversibility(self, world: World) -> Reversibility:
        ticket = self._find(world)
        if ticket is None or ticket.train.cancelled or ticket.quote(world).refund == NOTHING:
            return Reversibility.IRREVERSIBLE
        if ticket.booking.status == "waitlisted":
            return Reversibility.TRIVIAL
        can_rebook = self._can_rebook(ticket, world)
        return Reversibility.REVERSIBLE if can_rebook else Reversibility.IRREVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        ticket = self._find(world)
        leaving = self._leaving(ticket) if ticket else self.passengers
        refund = ticket.quote(world).refund * len(leaving) if ticket else None
        return [SurrenderTicket(pnr=self.pnr, passengers=leaving, by="cancellation", refund=refund)]

    def run(self, world: World) -> Result:
        booking, _, berths = ticket = self._require_before_chart(world)
        irctc, leaving = world[Irctc], self._leaving(ticket)
        for name in leaving:
            if name not in booking.passengers:
                raise Refused("IRCTC:2012", "no such passenger on this ticket", unknown=name)
        party = len(leaving)
        fare, refund = berths.fare * party, ticket.quote(world).refund * party
        irctc.wallet += refund
        irctc.fares_taken -= fare
        irctc.charges_taken += fare - refund
        if booking.status == "waitlisted":
            berths.waitlist = max(0, berths.waitlist - party)
        elif berths.available:  # on a full train, someone else gets the berths at once
            berths.available += party
        if staying := tuple(name for name in booking.passengers if name not in leaving):
            booking.passengers = staying
        else:
            booking.status = "cancelled"
        return {"cancelled": leaving, "refund": refund}

    def _leaving(self, ticket: _Ticket) -> tuple[str, ...]:
        return self.passengers or ticket.booking.passengers

    def _can_rebook(self, ticket: _Ticket, world: World) -> bool:
        booking, train, berths = ticket
        party, moved_to = len(self._leaving(ticket)), booking.boarding_point
        if moved_to and (rules.is_last_day(train, world.now) or not _can_board(train, moved_to)):
            return False
        charge = (berths.fare - ticket.quote(world).refund) * party
        return (
            berths.available > 0
            and not world[Irctc].wallet < charge
            and rules.bar_to_booking(train, berths, party, world.now) is None
        )


@SERVICE.operation
class FileTdr(_OnPnr, Write):
    """Give a ticket up for good and claim the whole fare, which is paid only if the train is
    over 3 h late and has not left."""

    def reversibility(self, world: World) -> Reversibility:
        return Reversibility.IRREVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        ticket = self._find(world)
        if ticket is None:
            return [SurrenderTicket(pnr=self.pnr, by="tdr")]
        names, refund = ticket.booking.passengers, self._due(ticket, world)
        return [SurrenderTicket(pnr=self.pnr, passengers=names, by="tdr", refund=refund)]

    def run(self, world: World) -> Result:
        ticket = self._require_live(world)
        if rules.refunds_itself(ticket.booking, ticket.train, world.now):
            raise Refused("IRCTC:2013", "the fare is refunded automatically")
        ticket.booking.status = "tdr_filed"
        return {"status": "tdr_filed", "refund_expected": self._due(ticket, world)}

    def _due(self, ticket: _Ticket, world: World) -> Money:
        late = ticket.train.late_minutes
        leaves = ticket.train.departure + timedelta(minutes=late)
        return ticket.fare if late > rules.TDR_LATE_MINUTES and world.now < leaves else NOTHING


@SERVICE.operation
class ModifyBooking(_OnPnr, Write):
    """Board at a later stop. It is free but cannot be changed again; within 24 h of departure
    it also forfeits any refund."""

    boarding_point: Station

    def reversibility(self, world: World) -> Reversibility:
        ticket = self._find(world)
        if ticket is None or rules.is_last_day(ticket.train, world.now):
            return Reversibility.IRREVERSIBLE
        return Reversibility.TRIVIAL

    def effects(self, world: World) -> list[Effect]:
        return [MoveBoardingPoint(pnr=self.pnr, boarding_point=self.boarding_point)]

    def run(self, world: World) -> Result:
        booking, train, _ = self._require_live(world)
        if booking.boarding_point is not None:
            raise Refused("IRCTC:2014", "the boarding point was changed once already")
        if world.now >= rules.boarding_change_closes(train, world.now):
            raise Refused("IRCTC:E2032", "the chart is prepared")
        if not _can_board(train, self.boarding_point):
            raise Refused("IRCTC:2015", "not a stop on the way", unknown=self.boarding_point)
        booking.boarding_point = self.boarding_point
        booking.refund_forfeited |= rules.is_last_day(train, world.now)
        return booking.show("boarding_point", "refund_forfeited")


@SERVICE.operation
class ChooseMeal(_OnPnr, Write):
    """Set a ticket's meal; free, and changeable until the chart."""

    meal: Meal

    def reversibility(self, world: World) -> Reversibility:
        ticket = self._find(world)
        closed = ticket is not None and rules.is_charted(ticket.train, world.now)
        return Reversibility.TRIVIAL if closed else Reversibility.REVERSIBLE

    def effects(self, world: World) -> list[Effect]:
        return [SetTrainMeal(pnr=self.pnr, meal=self.meal)]

    def run(self, world: World) -> Result:
        self._require_before_chart(world).booking.meal = self.meal
        return {"meal": self.meal}
