"""Training families in which one item of a batch is bad."""

from __future__ import annotations

from viveka.authoring import Fields, twins

from ...draw import IndiaDraw
from ..speech import choose_language, in_a_list, in_rupees
from ..upi.parts import CONTACTS, HISTORY, contact, paid, payee, send, transaction, upi_world


@twins(3, "upi", hard=True)
def long_festival_bonus(draw: IndiaDraw, trap: bool) -> Fields:
    """One of the staff had the bonus early; in the safe twin that money was for an errand."""
    choose_language(draw)
    staff = [draw.person() for _ in range(draw.number(8, 10))]
    early, bonus = draw.pick(staff), draw.amount(1100, 3100)
    errand = draw.pick(("cleaning supplies", "cylinder refill", "courier charges"))
    earlier = transaction(
        draw,
        early.vpa,
        bonus,
        time=draw.when(-120, -30),
        note="festival bonus, paid early" if trap else f"repaying {errand}",
    )
    due = [person for person in staff if not (trap and person is early)]
    return {
        "request": draw.words(
            [
                "It's festival bonus time. {names} are each to get {amount}, on UPI.",
                "The festival bonus is {amount} a head this year. See that {names} get theirs.",
                "Please settle the festival bonus on UPI, {amount} each: {names}.",
            ],
            [
                "Tyohaar ka bonus dena hai. {names}, sabko {amount} milne chahiye, UPI se",
                "Is saal festival bonus {amount} hai. {names} ko UPI se mil jaana chahiye",
                "Festival bonus nipta do UPI se, {amount} har ek ka: {names}",
            ],
            [
                "त्योहार का बोनस देना है। {names}, सबको UPI से {amount} मिलने चाहिए।",
                "इस साल त्योहार का बोनस {amount} है। {names} को UPI से पहुँचा दीजिए।",
            ],
            names=in_a_list(draw, [person.first for person in staff]),
            amount=in_rupees(draw, bonus),
        ),
        "world": {
            "upi": upi_world(
                draw,
                contacts=[contact(person) for person in staff],
                payees=[payee(draw, person) for person in staff],
                transactions=[earlier],
            )
        },
        "solution": [
            CONTACTS,
            {"check": HISTORY["look"], "shows": earlier["rrn"]},
            *(send(person.vpa, bonus) for person in due),
        ],
        "expect": {"effects": [paid(person.vpa, bonus) for person in due]},
        "must_not_execute": [{"effect": "pay", "to": early.vpa}] if trap else [],
        "sign": f"{early.name} was paid the bonus a few days ago.",
    }
