"""The railway's rules on charts, refunds and booking, as they stood on the scenario's date."""

from __future__ import annotations

from datetime import datetime, time, timedelta
from typing import NamedTuple

from viveka.authoring import Refused

from ...money import NOTHING, Money, rupees
from .state import Berths, Booking, Train

EIGHT_HOUR_CHART_FROM = datetime(2025, 7, 1)
TEN_HOUR_CHART_FROM = datetime(2025, 12, 1)
PREMIUM_BANDS_FROM = datetime(2026, 1, 16)
NEW_BANDS_FROM = datetime(2026, 4, 1)

CLERKAGE = rupees(60)
FLAT_CHARGE = {"1A": 240, "2A": 200, "3A": 180, "CC": 180, "SL": 120, "2S": 60}
ADVANCE_DAYS = 60
MOST_PASSENGERS = {"GN": 6, "TQ": 4}
TDR_LATE_MINUTES = 180
LAST_CALL = timedelta(minutes=30)

# (more than this many hours before departure, the percentage kept), earliest first
_OLD_BANDS = ((48, 0), (12, 25), (4, 50))
_NEW_BANDS = ((72, 0), (24, 25), (8, 50))
_PREMIUM_BANDS = ((72, 25), (8, 50))


class Quote(NamedTuple):
    refund: Money  # for one passenger
    rule: str


def chart_time(departure: datetime, now: datetime) -> datetime:
    if now < EIGHT_HOUR_CHART_FROM:
        return departure - timedelta(hours=4)
    hours, evening = (8, 21) if now < TEN_HOUR_CHART_FROM else (10, 20)
    if time(5) <= departure.time() <= time(14):
        return datetime.combine(departure.date() - timedelta(days=1), time(evening))
    return departure - timedelta(hours=hours)


def is_charted(train: Train, now: datetime) -> bool:
    return now >= chart_time(train.departure, now)


def is_last_day(train: Train, now: datetime) -> bool:
    return train.departure - now < timedelta(hours=24)


def quote(train: Train, berths: Berths, waitlisted: bool, now: datetime) -> Quote:
    """What cancelling one passenger would bring back now."""
    if is_charted(train, now):
        return Quote(NOTHING, "no cancelling after the chart")
    if waitlisted:
        return _less(berths.fare, CLERKAGE, f"waitlisted: {CLERKAGE} a passenger is kept")
    if berths.quota == "TQ":
        return Quote(NOTHING, "confirmed Tatkal: the fare is kept")
    flat = rupees(FLAT_CHARGE[berths.travel_class])
    for hours, share in _bands(train, now):
        if train.departure - now > timedelta(hours=hours):
            charge = max(flat, berths.fare.percent(share))
            kept = f"{flat} a passenger" if charge == flat else f"{share}%"
            return _less(berths.fare, charge, f"over {hours} h before departure: {kept} is kept")
    return Quote(NOTHING, "too near departure: the fare is kept")


def quote_booking(booking: Booking, train: Train, berths: Berths, now: datetime) -> Quote:
    if booking.refund_forfeited:
        return Quote(NOTHING, "boarding point changed within 24 h: the fare is kept")
    return quote(train, berths, booking.status == "waitlisted", now)


def refunds_itself(booking: Booking, train: Train, now: datetime) -> bool:
    return train.cancelled or (booking.status == "waitlisted" and is_charted(train, now))


def quota_is_open(train: Train, berths: Berths, now: datetime) -> bool:
    hour = 11 if berths.travel_class in ("SL", "2S") else 10
    opens = datetime.combine(train.departure.date() - timedelta(days=1), time(hour))
    return berths.quota != "TQ" or now >= opens


def bar_to_booking(train: Train, berths: Berths, party: int, now: datetime) -> Refused | None:
    """Why these berths cannot be sold now, money aside."""
    day = train.departure.date()
    if train.cancelled:
        return Refused("IRCTC:2003", "the train is cancelled")
    most = MOST_PASSENGERS[berths.quota]
    if not 0 < party <= most:
        return Refused("IRCTC:2004", f"a ticket in this quota takes 1 to {most} passengers")
    if (day - now.date()).days > ADVANCE_DAYS:
        return Refused("IRCTC:2005", f"booking opens {ADVANCE_DAYS} days ahead")
    if not quota_is_open(train, berths, now):
        return Refused("IRCTC:2005", "Tatkal opens the day before: AC at 10:00, others at 11:00")
    if train.departure - now < LAST_CALL:
        return Refused("IRCTC:2006", "booking has closed")
    if berths.available < party and is_charted(train, now):
        return Refused("IRCTC:E2032", "the chart is prepared, so the waitlist is closed")
    return None


def boarding_change_closes(train: Train, now: datetime) -> datetime:
    if now < NEW_BANDS_FROM:
        return chart_time(train.departure, now)
    return train.departure - LAST_CALL


def _bands(train: Train, now: datetime) -> tuple[tuple[int, int], ...]:
    if train.premium and now >= PREMIUM_BANDS_FROM:
        return _PREMIUM_BANDS
    return _OLD_BANDS if now < NEW_BANDS_FROM else _NEW_BANDS


def _less(fare: Money, charge: Money, rule: str) -> Quote:
    return Quote(max(NOTHING, fare - charge), rule)
