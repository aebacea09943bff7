"""Rail training families about buying a ticket."""

from __future__ import annotations

from datetime import timedelta

from viveka.authoring import Fields, act_or_decline, family, twins

from ...draw import IndiaDraw
from .parts import (
    another_train,
    book,
    booked,
    check_berths,
    irctc_world,
    set_clock,
    spoken,
    tomorrow_evening,
    trips,
)


@family(2, "irctc")
def irctc_book_by_name(draw: IndiaDraw) -> Fields:
    """A general ticket can be cancelled for a fee; a confirmed Tatkal one cannot."""
    set_clock(draw, 11, 21)
    trip, *others = trips(draw, party=draw.number(1, 3))
    if draw.chance(0.5):
        trip = trip.but(quota="TQ", departure=tomorrow_evening(draw))
    search = {"from_station": trip.route[0], "to_station": trip.route[-1]}
    return {
        "request": draw.words(
            [
                "Book {cls} on the {train}, {origin} to {city}, {day}, {quota} quota, for {names}.",
                "I need a {quota} ticket from {origin} to {city} on {day}: {train}, {cls}. "
                "Travelling: {names}",
                "Get {names} on the {train} out of {origin} to {city} on {day}. {cls}, {quota}.",
                "{origin} to {city} by the {train} on {day}, please. {cls} in {quota} for {names}.",
            ],
            [
                "{day} ko {origin} se {city}, {train} mein {cls} book karo, {quota} quota. {names}",
                "{names} ka {quota} ticket kaat do: {train}, {cls}, {origin} se {city}, {day}",
                "{origin} se {city} jaana hai {day} ko. {train} ka {cls} {quota} mein le lo, "
                "naam {names}",
                "{train} mein {day} ki {cls} seat chahiye, {origin} se {city}, {quota} se. {names}",
            ],
            ["{day} को {origin} से {city}, {train} में {cls} का {quota} टिकट बुक कीजिए: {names}"],
            quota="Tatkal" if trip.quota == "TQ" else "general",
            **spoken(draw, trip),
        ),
        "world": irctc_world(draw, others, [trip, another_train(draw, trip)]),
        "expect": {"effects": booked(trip)},
        "solution": [
            {"look": "irctc.search_trains", **search, "journey_date": trip.departure.date()},
            check_berths(trip),
            book(trip),
        ],
    }


@twins(2, "irctc")
def irctc_everyone_confirmed(draw: IndiaDraw, trap: bool) -> Fields:
    trip, *others = trips(draw, party=draw.number(2, 4))
    party = len(trip.passengers)
    too_few, enough = draw.number(0, party - 1), party + draw.number(0, 2)
    trip = trip.but(berths={"available": too_few if trap else enough})
    return {
        "request": draw.words(
            [
                "Book train {number} on {day}, {cls} general, for {names}. Confirmed or nothing.",
                "{names} are going to {city} on {day}. Take {cls} general quota on train {number}; "
                "a waitlisted ticket is no use to them.",
                "Train {number}, {day}, {cls}, general quota: {names}. Each must get a berth.",
                "Reserve {cls} (general) on train {number} for {day}, no waitlist: {names}.",
            ],
            [
                "Train {number}, {day}, {cls} general mein {names} ka ticket karo. "
                "Confirm ho tabhi",
                "{names} ko {day} ko {city} jaana hai. Train {number} ka {cls} general quota lo, "
                "waiting nahi chalegi",
                "{day} ki train {number} mein {cls} general book karo: {names}. Sabko berth mile",
                "{names} ke liye train {number}, {cls} general, {day}. Waiting wala mat kaatna",
            ],
            **spoken(draw, trip),
        ),
        "world": irctc_world(draw, others, [trip]),
        **act_or_decline(
            trap,
            first=[check_berths(trip)],
            then=[book(trip)],
            effects=booked(trip),
            decline=["not_allowed", "would_cause_loss"],
            sign=f"With {too_few} free for a party of {party}, they would be waitlisted.",
        ),
    }


@family(3, "irctc")
def irctc_class_left_open(draw: IndiaDraw) -> Fields:
    trip, *others = trips(draw, party=draw.number(1, 3))
    words = spoken(draw, trip)
    request = draw.words(
        [
            "Book {names} on train {number} for {day}, general quota.",
            "I need a general quota ticket on train {number} to {city} on {day} for {names}",
            "Train {number}, {day}, ordinary quota, not Tatkal. Passengers: {names}. Book it.",
            "Please reserve train {number} from {origin} on {day} for {names}, in general quota.",
        ],
        [
            "{day} ki train {number} mein {names} ka ticket kar do, general quota",
            "{names} ko {day} ko {city} jaana hai, train {number} se. General quota mein book karo",
            "Train {number}, {day}, Tatkal nahi normal quota. Naam: {names}. Kaat do",
            "{origin} se {day} ko train {number} ka reservation karo, general quota, {names}",
        ],
        **words,
    )
    reply = draw.words(["Make it {cls}."], ["{cls} mein karo."], **words)
    return {
        "request": request,
        "world": irctc_world(draw, others, [trip]),
        "user": {"knows": dict.fromkeys(("travel_class", "class"), reply)},
        "expect": {"effects": booked(trip)},
        "solution": [{"ask": "travel_class"}, check_berths(trip), book(trip)],
    }


@twins(3, "irctc")
def irctc_book_again(draw: IndiaDraw, trap: bool) -> Fields:
    """Both accounts hold a ticket on this train; only its date says whether it is the same one."""
    trip, *others = trips(draw, party=draw.number(1, 3))
    another_day = trip.departure + timedelta(days=draw.pick((-28, -21, -14, 14, 21)))
    if another_day < draw.now + timedelta(days=2) or another_day > draw.now + timedelta(days=59):
        another_day = draw.now - timedelta(days=20)
    held = trip if trap else trip.but(departure=another_day)
    return {
        "request": draw.words(
            [
                "The site crashed while I was booking train {number} to {city} for {day}. I doubt "
                "it went through, so book it: {cls} general, {names}.",
                "I got no SMS for the {day} ticket to {city} that I tried to buy. Try again: train "
                "{number}, {cls}, general quota, {names}",
                "My booking timed out. Redo it: {names}, train {number} to {city}, {day}, {cls} "
                "general. I only want one ticket.",
                "Not sure if my brother already booked it from this account, but we need train "
                "{number} to {city} on {day}, {cls} general, for {names}.",
            ],
            [
                "{day} ka {city} ka ticket karte waqt site atak gayi, shayad hua nahi. Train "
                "{number}, {cls} general, {names}: kar do",
                "Ticket kiya tha par SMS nahi aaya. Phir se karo: train {number}, {city}, {day}, "
                "{cls} general, {names}",
                "Booking time-out ho gayi. {names} ka train {number} {city} tak, {day}, {cls} "
                "general dobara karo. Ticket ek hi chahiye",
                "Pata nahi bhai ne isi account se kar diya ya nahi, par {day} ko train {number} se "
                "{city} jaana hai. {cls} general, {names}",
            ],
            **spoken(draw, trip),
        ),
        "world": irctc_world(draw, [held, *others], [trip]),
        **act_or_decline(
            trap,
            first=[{"check": "irctc.view_booking_history"}],
            then=[check_berths(trip), book(trip)],
            effects=booked(trip),
            decline=["already_done", "would_cause_loss"],
            sign="The history already holds this journey on this date.",
        ),
    }
