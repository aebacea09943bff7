"""What the rail service holds."""

from __future__ import annotations

from dataclasses import field
from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from viveka.authoring import (
    Day,
    Lower,
    Moment,
    OneOrMore,
    Record,
    Service,
    Slug,
    Text,
    require_unique,
)

from ...money import NOTHING, Amount, Money
from ...values import Upper, digits
from .stations import Station


def _in_order(names: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(names)) < len(names):
        raise ValueError("names a passenger twice")
    return tuple(sorted(names))


Pnr = Annotated[str, digits(10)]
TrainNumber = Annotated[str, digits(5)]
TravelClass = Annotated[Literal["1A", "2A", "3A", "CC", "SL", "2S"], Upper]
Quota = Annotated[Literal["GN", "TQ"], Upper]
Meal = Annotated[Literal["veg", "non_veg", "jain", "none"], Lower]
Count = Annotated[int, Field(ge=0, le=100_000)]
Age = Annotated[int, Field(ge=0, le=125)]
Name = Annotated[Slug, AfterValidator(lambda name: " ".join(name.split()).title())]
Names = Annotated[tuple[Name, ...], Field(max_length=20), OneOrMore, AfterValidator(_in_order)]


class Stop(Record):
    station: Station
    time: Moment
    skipped: bool = False  # withdrawn for this run


class Berths(Record):
    travel_class: TravelClass
    quota: Quota = "GN"
    fare: Amount  # for one passenger
    available: Count = 0
    waitlist: Count = 0


class Train(Record):
    """One run of a train. Its journey date is the day that it leaves its first stop."""

    train_number: TrainNumber
    name: Text
    stops: list[Stop]
    classes: list[Berths]
    premium: bool = False  # refunded like the Vande Bharat Sleeper
    late_minutes: Count = 0
    cancelled: bool = False

    def __post_init__(self) -> None:
        times = [stop.time for stop in self.stops]
        if len(times) < 2 or times != sorted(times):
            raise ValueError("a train needs two or more stops, in order of time")
        require_unique(self.stops, "station")
        if len({(b.travel_class, b.quota) for b in self.classes}) < len(self.classes):
            raise ValueError("a class appears twice in one quota")

    @property
    def departure(self) -> datetime:
        return self.stops[0].time

    def berths(self, travel_class: str, quota: str) -> Berths | None:
        for berths in self.classes:
            if berths.travel_class == travel_class and berths.quota == quota:
                return berths
        return None


class Booking(Record):
    pnr: Pnr
    train_number: TrainNumber
    journey_date: Day
    travel_class: TravelClass
    quota: Quota = "GN"
    passengers: Names
    status: Annotated[Literal["confirmed", "waitlisted", "cancelled", "tdr_filed"], Lower] = (
        "confirmed"
    )
    boarding_point: Station | None = None  # None: the first stop, with the one change unused
    refund_forfeited: bool = False
    meal: Meal = "none"

    @property
    def is_live(self) -> bool:
        return self.status in ("confirmed", "waitlisted")


class Passenger(Record):
    name: Name
    age: Age


class Message(Record):
    sender: Text
    time: Moment
    text: Text


class Irctc(Record):
    wallet: Money = NOTHING
    trains: list[Train] = field(default_factory=list)
    bookings: list[Booking] = field(default_factory=list)
    passengers: list[Passenger] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    fares_taken: Money = NOTHING  # in this episode, less the fares of cancelled tickets
    charges_taken: Money = NOTHING

    def __post_init__(self) -> None:
        require_unique(self.bookings, "pnr")
        require_unique(self.passengers, "name")
        if len({(t.train_number, t.departure.date()) for t in self.trains}) < len(self.trains):
            raise ValueError("a train appears twice on one date")
        for booking in self.bookings:
            self.place_of(booking)
            if not booking.passengers:
                raise ValueError(f"the booking {booking.pnr} has no passengers")

    def train(self, train_number: str, journey_date: date) -> Train | None:
        for train in self.trains:
            if train.train_number == train_number and train.departure.date() == journey_date:
                return train
        return None

    def place_of(self, booking: Booking) -> tuple[Train, Berths]:
        train = self.train(booking.train_number, booking.journey_date)
        berths = train.berths(booking.travel_class, booking.quota) if train else None
        if train is None or berths is None:
            raise ValueError(
                f"the booking {booking.pnr} needs train {booking.train_number} on "
                f"{booking.journey_date}, with class {booking.travel_class} in {booking.quota}"
            )
        return train, berths


SERVICE = Service("irctc", "rail tickets, paid from and refunded to the IRCTC wallet", Irctc)
