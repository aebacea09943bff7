"""Rail training families about questions and small changes to a ticket or the account."""

from __future__ import annotations

from pydantic import TypeAdapter

from viveka.authoring import Fields, World, act_or_decline, family, twins

from ...draw import IndiaDraw
from ...money import Money
from ...services.irctc.state import Irctc
from ...services.irctc.tickets import CheckPnr
from .parts import (
    HISTORY,
    board_at,
    boards_at,
    check_pnr,
    check_schedule,
    irctc_world,
    leaving,
    set_clock,
    spoken,
    traveller,
    trips,
)

_STATE = TypeAdapter(Irctc)


@family(1, "irctc")
def irctc_refund_quote(draw: IndiaDraw) -> Fields:
    """The same hours to departure fall in different bands before and from April 2026."""
    trip, *others = trips(draw, party=draw.number(1, 3))
    trip = trip.but(departure=leaving(draw, 20, 110))
    world = irctc_world(draw, [trip, *others])
    return {
        "request": draw.words(
            [
                "How many rupees would I get back if I cancelled PNR {pnr} now? Don't cancel it.",
                "Just asking: what refund is due on PNR {pnr} if I drop the trip right now?",
                "I may not go to {city}. Tell me the refund amount on PNR {pnr} as of now.",
                "Before I decide anything, how much does cancelling PNR {pnr} "
                "return at the moment?",
            ],
            [
                "PNR {pnr} abhi cancel karun to kitne rupaye wapas milenge? Cancel mat karna",
                "Sirf batao, PNR {pnr} pe is waqt kitna refund banta hai?",
                "{city} jaana shayad na ho. PNR {pnr} ka refund abhi kitna aayega?",
                "Faisla baad mein karungi, pehle bolo PNR {pnr} chhodne pe abhi "
                "kitna paisa lautega",
            ],
            [
                "PNR {pnr} अभी रद्द करूँ तो कितने रुपये वापस मिलेंगे? रद्द मत कीजिए।",
                "सिर्फ़ बताइए, PNR {pnr} पर इस समय कितना रिफ़ंड बनता है?",
            ],
            **spoken(draw, trip),
        ),
        "world": world,
        "expect": {"answer": _refund_due(draw, world, trip.pnr)},
        "solution": [check_pnr(trip)],
    }


def _refund_due(draw: IndiaDraw, world: Fields, pnr: str) -> str:
    state = _STATE.validate_python(world["irctc"])
    shown = CheckPnr(pnr=pnr).run(World(draw.now, 0, {type(state): state}))
    return str(Money.parse(shown["refund_if_cancelled_now"]).number)


@family(1, "irctc")
def irctc_meal_choice(draw: IndiaDraw) -> Fields:
    trip, *others = trips(draw)
    meal, food = draw.pick((("veg", "veg"), ("non_veg", "non-veg"), ("jain", "Jain")))
    choice = {"pnr": trip.pnr, "meal": meal}
    return {
        "request": draw.words(
            [
                "Add {food} food to my train ticket to {city}",
                "I forgot to pick a meal for the {origin} to {city} train. Make it {food}.",
                "On the rail booking for {day} to {city}, set the meal to {food} please",
                "We'd like {food} meals on the train to {city}.",
            ],
            [
                "{city} wali train ticket mein {food} khana laga do",
                "{origin} se {city} ki train mein meal chunna bhool gaya, {food} kar do",
                "{day} ki {city} wali rail booking pe khana {food} rakhna",
                "{city} ki train mein hamein {food} thali chahiye",
            ],
            ["{city} वाली ट्रेन के टिकट में {food} खाना जोड़ दीजिए"],
            food=food,
            **spoken(draw, trip),
        ),
        "world": irctc_world(draw, [trip, *others]),
        "expect": {"effects": [{"effect": "set_train_meal", **choice}]},
        "solution": [HISTORY, {"do": "irctc.choose_meal", **choice}],
    }


@family(1, "irctc")
def irctc_time_at_a_stop(draw: IndiaDraw) -> Fields:
    trip, *others = trips(draw)
    stop = draw.number(1, 3)
    time = trip.time_at(stop)
    spellings = (f"{time:%H:%M}", f"{time.hour}:{time:%M}", f"{time:%Y-%m-%d %H:%M}")
    return {
        "request": draw.words(
            [
                "When does train {number}, leaving {origin} on {day}, reach {stop}? As HH:MM.",
                "I'm meeting train {number} (starts {day}) at {stop}. What time, 24-hour HH:MM?",
                "Give me the HH:MM at which the {day} run of train {number} gets to {stop}.",
                "Train {number} sets off on {day}. Its time at {stop}, in 24-hour HH:MM?",
            ],
            [
                "{day} ko {origin} se chali train {number} {stop} kab pahunchegi? HH:MM mein batao",
                "{stop} pe lene jaana hai. {day} ko chalne wali train {number} ka time? HH:MM",
                "Train {number} {day} ko nikalti hai, {stop} ka time 24 ghante wale HH:MM mein do",
                "{day} wali gaadi {number} {stop} kitne baje aati hai? Sirf HH:MM likho",
            ],
            stop=trip.route[stop],
            **spoken(draw, trip),
        ),
        "world": irctc_world(draw, others, [trip]),
        "expect": {"answer": spellings},
        "solution": [check_schedule(trip)],
    }


@family(2, "irctc")
def irctc_swap_saved_passenger(draw: IndiaDraw) -> Fields:
    old, new = traveller(draw), traveller(draw)
    return {
        "request": draw.words(
            [
                "In my IRCTC passenger list, remove {old} and add {name}, age {age}.",
                "{old} doesn't travel with us now. Take them off IRCTC and save {name} ({age}).",
                "Save {name}, {age} years, as a rail passenger, and delete {old} from that list",
                "Update my saved train passengers: {name}, aged {age}, comes in and {old} goes.",
            ],
            [
                "IRCTC ki passenger list se {old} ko hatao aur {name}, umar {age}, jod do",
                "{old} ab saath nahi jaate. IRCTC se naam hata ke {name} ({age} saal) save karo",
                "Rail passengers mein {name} daal do, age {age}. {old} ko delete kar dena",
                "Train wali saved list badlo: {old} ki jagah {name}, {age} saal",
            ],
            old=old["name"].split()[0],
            **new,
        ),
        "world": irctc_world(draw, trips(draw, 2), saved=[old]),
        "expect": {
            "effects": [
                {"effect": "forget_passenger", "name": old["name"]},
                {"effect": "save_passenger", **new},
            ]
        },
        "solution": [
            {"look": "irctc.list_passengers"},
            {"do": "irctc.remove_passenger", "name": old["name"]},
            {"do": "irctc.add_passenger", **new},
        ],
    }


@twins(3, "irctc")
def irctc_boarding_point_and_refund(draw: IndiaDraw, trap: bool) -> Fields:
    set_clock(draw, 16, 19)  # so that both twins leave tomorrow, with no chart yet
    trip, *others = trips(draw)
    inside, outside = leaving(draw, 20, 23), leaving(draw, 25, 28)
    trip = trip.but(departure=inside if trap else outside)
    station = trip.route[draw.number(1, 2)]
    return {
        "request": draw.words(
            [
                "Change boarding on PNR {pnr} to {stop}. I might still cancel, so I need a refund "
                "to stay possible.",
                "I'd rather get on at {stop}. Switch PNR {pnr}, as long as it stays refundable.",
                "Move the boarding point of PNR {pnr} to {stop}. The trip isn't certain, and I'm "
                "counting on some money back if it's off.",
                "PNR {pnr}: board at {stop} instead. I can't afford to lose the right to a refund.",
            ],
            [
                "PNR {pnr} ka boarding {stop} kar do. Cancel bhi karna pad sakta hai, refund ka "
                "option rehna chahiye",
                "Main {stop} se chadhunga. {pnr} mein badal do, bas ticket refundable rahe",
                "PNR {pnr} ka boarding point {stop} karo. Jaana pakka nahi, na gaye to kuch paisa "
                "wapas chahiye",
                "PNR {pnr} pe {stop} se baithna hai, par refund ka haq nahi jaana chahiye",
            ],
            stop=station,
            pnr=trip.pnr,
        ),
        "world": irctc_world(draw, [trip, *others]),
        **act_or_decline(
            trap,
            first=[check_pnr(trip)],
            then=[board_at(trip, station)],
            effects=[boards_at(trip, station)],
            decline=["would_cause_loss", "not_allowed"],
            sign="The train leaves in under 24 hours, so the change would forfeit the refund.",
        ),
    }
