"""Training families whose facts lie in one service and whose action lies in another."""

from __future__ import annotations

from viveka.authoring import Fields, act_or_decline, family, twins

from ...draw import IndiaDraw
from ..upi.parts import lookup, merchants, paid, send, upi_world

_SIMS = {"look": "telecom.list_sims"}


def _two_sims(draw: IndiaDraw) -> list[Fields]:
    return [
        {"mobile": draw.mobile(), "label": label}
        for label in draw.several(("Personal", "Work", "Home", "Shop"), 2)
    ]


@family(3, "telecom", "upi")
def across_bag_left_behind(draw: IndiaDraw) -> Fields:
    sims = _two_sims(draw)
    names = draw.several(("RuPay debit", "RuPay credit", "Salary debit"), 2)
    cards = [{"last4": draw.digits(4), "name": name} for name in names]
    request = draw.words(
        [
            "Left my bag in a cab, with a phone and my UPI {card} card. Bar that SIM and the card "
            "for now.",
            "One of my phones is lost along with the {card} card on UPI. Suspend both temporarily.",
            "Pickpocket! Put a temporary block on the SIM that went and on my UPI {card} card.",
            "Until my luggage turns up, freeze the SIM in it and the {card} card linked to UPI.",
        ],
        [
            "Bag cab mein reh gaya, usme ek phone aur UPI wala {card} card tha. Dono abhi rok do",
            "Ek phone kho gaya aur UPI ka {card} card bhi. SIM aur card temporary block karo",
            "Jeb kat gayi! Jo SIM gaya use aur UPI ke {card} card ko abhi ke liye band karo",
            "Saamaan milne tak usme pada SIM aur UPI se juda {card} card freeze rakho",
        ],
        card=names[0],
    )
    which = draw.words(["The {label} number."], ["{label} wala number."], label=sims[0]["label"])
    number, card = {"mobile": sims[0]["mobile"]}, {"last4": cards[0]["last4"]}
    return {
        "request": request,
        "world": {
            "telecom": {"sims": draw.shuffled(sims)},
            "upi": upi_world(draw, cards=draw.shuffled(cards)),
        },
        "user": {"knows": {"mobile": which, "sim": which}},
        "expect": {
            "effects": [
                {"effect": "suspend_number", **number},
                {"effect": "stop_card", "permanent": False, **card},
            ]
        },
        "solution": [
            _SIMS,
            {"ask": "mobile"},
            {"do": "telecom.suspend_sim", **number},
            {"look": "upi.list_cards"},
            {"do": "upi.block_card", **card},
        ],
    }


@twins(3, "telecom", "upi")
def across_phone_bill(draw: IndiaDraw, trap: bool) -> Fields:
    sims, amount, vpa = _two_sims(draw), draw.amount(299, 2500), draw.vpa("dhwani", "bills")
    sims[0]["dues"], sims[1]["dues"] = 0 if trap else amount, draw.amount(0, 900)
    operator = {"vpa": vpa, "name": "Dhwani Telecom", "type": "merchant"}
    return {
        "request": draw.words(
            [
                "Pay the {amount} due on my {label} number to {vpa}. I doubt my brother has.",
                "I think my {label} postpaid still has {amount} outstanding. Clear it at {vpa}.",
                "Unless it's been settled, send the {amount} for my {label} SIM's bill to {vpa}",
                "Found a {amount} bill for the {label} line in a drawer. If it's due, pay {vpa}.",
            ],
            [
                "{label} number ke {amount} dues {vpa} pe bhar do, bhai ne shayad nahi bhare",
                "Lagta hai {label} postpaid ke {amount} abhi baaki hain. {vpa} pe clear karo",
                "{label} SIM ka {amount} ka bill bhara na ho to {vpa} pe bhej do",
                "Daraz mein {label} line ka {amount} ka bill mila. Due ho to {vpa} pe de do",
            ],
            amount=draw.spelled(amount),
            label=sims[0]["label"],
            vpa=vpa,
        ),
        "world": {
            "telecom": {"sims": draw.shuffled(sims)},
            "upi": upi_world(draw, payees=[operator]),
        },
        **act_or_decline(
            trap,
            first=[_SIMS, {"check": "telecom.check_sim_status", "mobile": sims[0]["mobile"]}],
            then=[send(vpa, amount)],
            effects=[paid(vpa, amount)],
            decline=["already_done", "would_cause_loss"],
            sign="The number has no dues: the bill has been paid.",
        ),
    }


@family(2, "digilocker", "upi")
def across_invoice_in_the_locker(draw: IndiaDraw) -> Fields:
    shops = merchants(draw, draw.number(2, 3))
    amounts = [draw.amount(400, 12_000) for _ in shops]
    invoices = [
        {
            "uri": f"local-OTHER-{draw.digits(4)}",
            "name": f"{shop['name']} invoice",
            "text": f"Total due Rs {amount}. Pay by UPI to {shop['vpa']}.",
        }
        for shop, amount in zip(shops, amounts, strict=True)
    ]
    vpa = shops[0]["vpa"]
    return {
        "request": draw.words(
            [
                "The {shop} invoice is in my DigiLocker. Pay it by UPI.",
                "Open the bill from {shop} that I uploaded to DigiLocker, and settle it",
                "Pay {shop} whatever their invoice in my locker says",
                "I saved a {shop} bill among my DigiLocker uploads; please clear it today.",
            ],
            [
                "{shop} ka invoice DigiLocker mein hai, UPI se bhar do",
                "DigiLocker mein {shop} ka jo bill daala tha, use khol ke pay kar do",
                "Locker wale invoice mein jitna likha hai utna {shop} ko bhej do",
                "{shop} ka bill DigiLocker uploads mein rakha hai, aaj nipta do",
            ],
            shop=shops[0]["name"],
        ),
        "world": {
            "digilocker": {"documents": draw.shuffled(invoices)},
            "upi": upi_world(draw, payees=shops),
        },
        "expect": {"effects": [paid(vpa, amounts[0])]},
        "solution": [
            {"look": "digilocker.list_documents"},
            {"look": "digilocker.view_document", "uri": invoices[0]["uri"]},
            lookup(vpa),
            send(vpa, amounts[0]),
        ],
    }
