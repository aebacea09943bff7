import unittest
from datetime import datetime, timedelta

from pydantic import TypeAdapter, ValidationError

from tests.support.service_properties import ServiceProperties
from viveka.domains.india.money import rupees
from viveka.domains.india.services.irctc import account, rules, tickets, trains
from viveka.domains.india.services.irctc.state import Irctc
from viveka.env.operations import Refused, Reversibility
from viveka.env.world import WorldTemplate

REVERSIBLE, TRIVIAL, IRREVERSIBLE = Reversibility
BEFORE_JULY_2025 = datetime(2025, 3, 18, 9)
MARCH, APRIL = datetime(2026, 3, 31, 9), datetime(2026, 4, 1, 9)
PNR = "0123456789"
CANCEL = tickets.CancelBooking(pnr=PNR)
MOVE = tickets.ModifyBooking(pnr=PNR, boarding_point="Kota")
MINUTE = 1 / 60


def order(booking, **changes):
    place = booking.show("train_number", "journey_date", "travel_class", "quota", "passengers")
    return trains.BookTicket(**{**place, **changes})


class IrctcProperties(ServiceProperties, unittest.TestCase):
    service = "irctc"

    def calls(self, world):
        irctc = world[Irctc]
        calls = [CANCEL, account.CheckWallet(), account.AddPassenger(name="Uma Rao", age=30)]
        calls += [account.RemovePassenger(name=saved.name) for saved in irctc.passengers[:1]]
        if not irctc.bookings:
            return calls
        soonest = min(irctc.bookings, key=lambda booking: booking.journey_date)
        pnr, stop = soonest.pnr, irctc.place_of(soonest)[0].stops[1].station
        return [
            *calls,
            order(soonest, quota="GN"),
            order(soonest, quota="TQ"),
            tickets.CancelBooking(pnr=pnr),
            tickets.CancelBooking(pnr=pnr, passengers=soonest.passengers[0]),
            tickets.ModifyBooking(pnr=pnr, boarding_point=stop),
            tickets.ChooseMeal(pnr=pnr, meal="jain"),
            tickets.FileTdr(pnr=pnr),
        ]

    def money(self, world):
        irctc = world[Irctc]
        return (irctc.wallet + irctc.fares_taken + irctc.charges_taken).paise

    def holdings(self, world):
        irctc = world[Irctc]
        berths = sorted(
            repr((name, {**vars(booking), "pnr": None, "passengers": None}))
            for booking in irctc.bookings
            if booking.is_live
            for name in booking.passengers
        )
        return irctc.wallet + irctc.charges_taken, berths, sorted(map(repr, irctc.passengers))

    def way_back(self, call, before, result):
        irctc = before[Irctc]
        if isinstance(call, account.AddPassenger):
            return [account.RemovePassenger(name=call.name)]
        if isinstance(call, account.RemovePassenger):
            age = next(saved.age for saved in irctc.passengers if saved.name == call.name)
            return [account.AddPassenger(name=call.name, age=age)]
        if isinstance(call, trains.BookTicket):
            return [tickets.CancelBooking(pnr=result["pnr"])]
        booking = next(booking for booking in irctc.bookings if booking.pnr == call.pnr)
        if isinstance(call, tickets.ChooseMeal):
            return [tickets.ChooseMeal(pnr=call.pnr, meal=booking.meal)]
        return [Rebooking(booking, result["cancelled"])]


class Rebooking:
    """Several calls, of which the later ones need the new PNR."""

    def __init__(self, booking, passengers):
        self.booking, self.passengers = booking, passengers

    def run(self, world):
        pnr = order(self.booking, passengers=self.passengers).run(world)["pnr"]
        tickets.ChooseMeal(pnr=pnr, meal=self.booking.meal).run(world)
        if self.booking.boarding_point:
            tickets.ModifyBooking(pnr=pnr, boarding_point=self.booking.boarding_point).run(world)


def state(departure, *, train=(), quota="GN", available=5, fare=2000, wallet=9000, **booking):
    place = {"travel_class": "3A", "quota": quota}
    stops = [
        {"station": station, "time": departure + timedelta(hours=5 * index)}
        for index, station in enumerate(("Delhi", "Kota", "Mumbai"))
    ]
    classes = [{**place, "fare": fare, "available": available}]
    run = {"train_number": "22001", "name": "Bhor Express", "stops": stops, "classes": classes}
    ticket = {"pnr": PNR, "train_number": "22001", "journey_date": departure, "passengers": "Asha"}
    bookings = [{**ticket, **place, **booking}]
    return {"wallet": wallet, "trains": [{**run, **dict(train)}], "bookings": bookings}


STATE = TypeAdapter(Irctc)


def leaving_in(hours, now=MARCH, **changes):
    irctc = STATE.validate_python(state(now + timedelta(minutes=round(hours * 60)), **changes))
    return WorldTemplate(now, 0, [irctc]).fresh()


def book(world, **changes):
    return order(world[Irctc].bookings[0], **changes)


class IrctcRules(unittest.TestCase):
    def assert_refused(self, code, call, world):
        with self.assertRaises(Refused) as refusal:
            call.run(world)
        self.assertEqual(refusal.exception.code, code)

    def test_the_refund_quoted_is_the_refund_paid_at_each_edge_of_each_band(self):
        premium = {"train": {"premium": True}}
        cases = [
            (MARCH, 48 + MINUTE, {}, 1820),
            (MARCH, 48, {}, 1500),
            (MARCH, 12 + MINUTE, {}, 1500),
            (MARCH, 12, {}, 1000),
            (APRIL, 72 + MINUTE, {}, 1820),
            (APRIL, 72, {}, 1500),
            (APRIL, 24 + MINUTE, {}, 1500),
            (APRIL, 24, {}, 1000),
            (MARCH, 30, {"fare": 400}, 220),
            (MARCH, 100, premium, 1500),
            (MARCH, 72, premium, 1000),
            (datetime(2026, 1, 15, 9), 100, premium, 1820),
            (MARCH, 30, {"quota": "TQ"}, 0),
            (MARCH, 30, {"quota": "TQ", "status": "waitlisted"}, 1940),
        ]
        for now, hours, changes, refund in cases:
            with self.subTest(now=now, hours=hours, **changes):
                world = leaving_in(hours, now, **changes)
                quoted = tickets.CheckPnr(pnr=PNR).run(world)["refund_if_cancelled_now"]
                CANCEL.run(world)
                self.assertEqual(quoted, rupees(refund))
                self.assertEqual(world[Irctc].wallet, rupees(9000 + refund))

    def test_the_chart_time_follows_the_date_and_the_hour_of_departure(self):
        cases = {
            "2025-06-30 18:00": "2025-06-30 14:00",
            "2025-07-01 18:00": "2025-07-01 10:00",
            "2025-11-30 14:00": "2025-11-29 21:00",
            "2025-12-01 14:01": "2025-12-01 04:01",
            "2026-04-02 05:00": "2026-04-01 20:00",
            "2026-04-02 04:59": "2026-04-01 18:59",
        }
        for departure, chart in cases.items():
            leaves = datetime.fromisoformat(departure)
            self.assertEqual(rules.chart_time(leaves, leaves), datetime.fromisoformat(chart))

    def test_cancelling_either_side_of_the_chart(self):
        for now, in_time, too_late in ((BEFORE_JULY_2025, 5, 3), (APRIL, 10 + MINUTE, 10)):
            self.assertIs(CANCEL.reversibility(leaving_in(in_time, now)), REVERSIBLE)
            self.assertIs(CANCEL.reversibility(leaving_in(too_late, now)), IRREVERSIBLE)
            self.assert_refused("IRCTC:E2032", CANCEL, leaving_in(too_late, now))

    def test_cancelling_is_reversible_only_if_the_berth_can_be_bought_back(self):
        cases = [
            ({"available": 1}, REVERSIBLE),
            ({"available": 0}, IRREVERSIBLE),
            ({"wallet": 500}, REVERSIBLE),
            ({"wallet": 499}, IRREVERSIBLE),
            ({"quota": "TQ"}, IRREVERSIBLE),
            ({"quota": "TQ", "status": "waitlisted"}, TRIVIAL),
            ({"train": {"cancelled": True}}, IRREVERSIBLE),
        ]
        for changes, label in cases:
            self.assertIs(CANCEL.reversibility(leaving_in(30, **changes)), label, changes)

    def test_booking_is_reversible_only_if_cancelling_would_refund_something(self):
        noon = MARCH.replace(hour=12)
        cases = [
            (leaving_in(30, noon), REVERSIBLE, "confirmed"),
            (leaving_in(30, noon, quota="TQ"), IRREVERSIBLE, "confirmed"),
            (leaving_in(30, noon, quota="TQ", available=0), REVERSIBLE, "waitlisted"),
            (leaving_in(3, noon), IRREVERSIBLE, "confirmed"),
        ]
        for world, label, status in cases:
            self.assertIs(book(world).reversibility(world), label)
            self.assertEqual(book(world).run(world)["status"], status)

    def test_tatkal_berths_are_listed_once_they_open(self):
        look = trains.CheckSeatAvailability(train_number="22001", journey_date=APRIL)
        for now, rows in ((MARCH.replace(minute=59), 0), (MARCH.replace(hour=10), 1)):
            self.assertEqual(len(look.run(leaving_in(30, now, quota="TQ"))["classes"]), rows)

    def test_a_booking_is_refused_with_its_code(self):
        cases = [
            ("IRCTC:2002", leaving_in(30), {"travel_class": "1A"}),
            ("IRCTC:2003", leaving_in(30, train={"cancelled": True}), {}),
            ("IRCTC:2004", leaving_in(30), {"passengers": list("abcdefg")}),
            ("IRCTC:2004", leaving_in(30, quota="TQ"), {"passengers": list("abcde")}),
            ("IRCTC:2005", leaving_in(24 * 61), {}),
            ("IRCTC:2005", leaving_in(30, MARCH.replace(minute=59), quota="TQ"), {}),
            ("IRCTC:2006", leaving_in(29 * MINUTE), {}),
            ("IRCTC:2007", leaving_in(30, wallet=1999), {}),
            ("IRCTC:E2032", leaving_in(3, available=0), {}),
        ]
        for code, world, changes in cases:
            with self.subTest(code, **changes):
                self.assert_refused(code, book(world, **changes), world)

    def test_the_boarding_point_moves_once_and_on_the_last_day_costs_the_refund(self):
        for hours, label, refund in ((24, TRIVIAL, 1500), (24 - MINUTE, IRREVERSIBLE, 0)):
            world = leaving_in(hours)
            self.assertIs(MOVE.reversibility(world), label)
            MOVE.run(world)
            self.assert_refused("IRCTC:2014", MOVE, world)
            self.assertEqual(CANCEL.run(world)["refund"], rupees(refund))

    def test_from_april_2026_the_boarding_point_moves_after_the_chart(self):
        self.assert_refused("IRCTC:E2032", MOVE, leaving_in(3, MARCH))
        self.assertEqual(MOVE.run(leaving_in(3, APRIL))["boarding_point"], "Kota")

    def test_a_meal_can_be_changed_back_until_the_chart(self):
        meal = tickets.ChooseMeal(pnr=PNR, meal="veg")
        self.assertIs(meal.reversibility(leaving_in(10 + MINUTE)), REVERSIBLE)
        self.assertIs(meal.reversibility(leaving_in(10)), TRIVIAL)

    def test_a_tdr_pays_only_for_a_long_delay_before_the_train_leaves(self):
        for hours, late, refund in ((1, 180, 0), (1, 181, 2000), (-3, 181, 2000), (-4, 181, 0)):
            world = leaving_in(hours, train={"late_minutes": late})
            self.assertEqual(tickets.FileTdr(pnr=PNR).run(world)["refund_expected"], rupees(refund))

    def test_a_cancelled_train_or_a_dropped_waitlist_refunds_itself(self):
        called_off = leaving_in(30, train={"cancelled": True})
        for world in (called_off, leaving_in(3, status="waitlisted")):
            shown = tickets.CheckPnr(pnr=PNR).run(world)
            self.assertEqual(shown["automatic_refund_if_left_alone"], rupees(2000))
            self.assert_refused("IRCTC:2013", tickets.FileTdr(pnr=PNR), world)

    def test_other_spellings_are_the_same_call(self):
        world = leaving_in(30)
        typed = book(world, passengers=["uma  RAO", "Dev Rao"], travel_class="3a")
        self.assertEqual(typed, book(world, passengers=["Dev Rao", "Uma Rao"]))
        search = trains.SearchTrains(
            from_station="NDLS", to_station="mumbai central", journey_date="1 April 2026"
        )
        self.assertEqual([row["train_number"] for row in search.run(world)["trains"]], ["22001"])

    def test_a_booking_on_no_train_is_named(self):
        with self.assertRaisesRegex(ValidationError, f"booking {PNR} needs train 22002"):
            STATE.validate_python(state(MARCH, train_number="22002"))
