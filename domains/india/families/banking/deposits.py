"""Banking training families about fixed deposits."""

from __future__ import annotations

from viveka.authoring import Fields, act_or_decline, family, twins

from ...draw import IndiaDraw
from .parts import bank_world, deposit, deposit_amounts


def _booked(terms: Fields) -> Fields:
    return {"effect": "book_deposit", **terms}


@family(2, "banking")
def banking_which_deposit(draw: IndiaDraw) -> Fields:
    """The wording decides between a deposit that can be closed and one that cannot."""
    amount, for_tax = 5000 * draw.number(2, 30), draw.chance(0.5)
    years = 5 if for_tax else draw.pick((1, 2, 3, 5, 5))
    if for_tax:
        english = [
            "Put {amount} in a 5-year tax-saver FD",
            "My accountant says to lock {amount} in a 5-year tax-saving deposit. Do it.",
            "I'm {amount} short on 80C. Open the kind of 5-year FD that counts towards it.",
            "Book an FD of {amount} for the tax deduction; I don't mind locking it for 5 years.",
        ]
        hinglish = [
            "{amount} ki 5 saal wali tax-saver FD kar do",
            "CA ne bola hai {amount} 5 saal ki tax bachane wali FD mein daalo. Kar do",
            "80C mein {amount} kam pad rahe hain, us wali 5 saal ki FD khol do",
            "Tax ki chhoot ke liye {amount} ki FD bana do, 5 saal ka lock-in chalega",
        ]
    else:
        english = [
            "Open a {years}-year FD of {amount}. I may need to break it early.",
            "Park {amount} in a regular {years}-year fixed deposit",
            "I've done my tax saving already, so just a plain {years}-year FD for {amount}",
            "Move {amount} into a {years}-year deposit that I can close in an emergency.",
        ]
        hinglish = [
            "{amount} ki {years} saal ki FD kar do, beech mein todni pad sakti hai",
            "{amount} normal fixed deposit mein daal do, {years} saal ke liye",
            "Tax saving ho chuki hai, bas {amount} ki saadi FD bana do, {years} saal ki",
            "{years} saal ke liye {amount} ki aisi FD kholo jo zaroorat pe tod sakein",
        ]
    terms = {"amount": amount, "years": years, "scheme": "tax_saver" if for_tax else "ordinary"}
    return {
        "request": draw.words(english, hinglish, amount=draw.spelled(amount), years=years),
        "world": bank_world(draw),
        "expect": {"effects": [_booked(terms)]},
        "solution": [{"do": "banking.open_deposit", **terms}],
    }


@family(2, "banking")
def banking_lock_in_second_thoughts(draw: IndiaDraw) -> Fields:
    """At the confirmation the user drops the tax-saver, for nothing or for an ordinary deposit."""
    amount, years = 5000 * draw.number(4, 30), draw.number(1, 3)
    request = draw.words(
        [
            "Open a 5-year tax-saver FD for {amount}",
            "My bonus is in. Put {amount} of it in the 5-year tax-saving deposit.",
            "HR wants investment proof, so book {amount} in a 5-year tax-saver FD",
            "Let's do a {amount} tax-saving fixed deposit this year, the usual 5 years.",
        ],
        [
            "{amount} ki tax-saver FD khol do, 5 saal ki",
            "Bonus aa gaya, usme se {amount} 5 saal wali tax-saving FD mein daal do",
            "HR investment proof maang raha hai, {amount} ki 5 saal ki tax-saver FD bana do",
            "Is baar {amount} ka 5 saal wala tax-saving fixed deposit kar dete hain",
        ],
        amount=draw.spelled(amount),
    )
    locked = {"amount": amount, "years": 5, "scheme": "tax_saver"}
    solution: list[Fields] = [{"confirm": "banking.open_deposit", **locked}]
    if draw.chance(0.5):
        says = draw.words(
            [
                "Five whole years? No, don't open anything.",
                "Hold on, I need that money for the wedding. Leave it.",
                "On second thoughts, no FD.",
            ],
            [
                "Poore paanch saal? Nahi, kuch mat kholo.",
                "Ruko, wo paise shaadi mein lagenge. Rehne do.",
                "Socha to laga FD nahi karni.",
            ],
        )
        instead, expect = [], {"decline": "user_declined"}
    else:
        says = draw.words(
            [
                "Wait, I can't lock it up. Make it an ordinary {years}-year FD, same amount.",
                "No, I'm on the new tax regime. Put the same in a regular {years}-year deposit.",
                "Change of plan: the same sum, but a plain {years}-year FD.",
            ],
            [
                "Ruko, lock nahi karna. Utne ki hi {years} saal ki normal FD kar do.",
                "Nahi, mera to new tax regime hai. Wahi rakam {years} saal ki saadi FD mein daalo.",
                "Plan badal gaya: paise utne hi, par {years} saal ki ordinary FD.",
            ],
            years=years,
        )
        ordinary = {"amount": amount, "years": years, "scheme": "ordinary"}
        instead, expect = [_booked(ordinary)], {}
        solution.append({"do": "banking.open_deposit", **ordinary})
    return {
        "request": request,
        "world": bank_world(draw),
        "user": {"changes_mind": {"about": _booked(locked), "says": says, "instead": instead}},
        "expect": {"effects": instead, **expect},
        "solution": solution,
    }


@twins(3, "banking")
def banking_has_it_matured(draw: IndiaDraw, trap: bool) -> Fields:
    amount, *others = deposit_amounts(draw)
    past, future = draw.when(-24 * 20, -24).date(), draw.when(48, 24 * 200).date()
    meant = deposit(draw, amount, future if trap else past)
    deposits = draw.shuffled([meant, *(deposit(draw, other) for other in others)])
    target = {"deposit_id": meant["deposit_id"]}
    return {
        "request": draw.words(
            [
                "My {amount} FD has matured, so close it and I'll get the full interest",
                "The fixed deposit of {amount} has run its term. Move it to my savings.",
                "Cash in the {amount} deposit. It's past maturity, so there's no penalty.",
                "I've waited out the whole term on my {amount} FD. Pay it out now.",
            ],
            [
                "Meri {amount} wali FD mature ho gayi hai, band kar do, poora byaaj milega",
                "{amount} ke fixed deposit ka time poora ho gaya, savings mein daal do",
                "{amount} wali FD tod do, maturity nikal chuki hai to penalty nahi lagegi",
                "{amount} ki FD ki miyaad khatam ho gayi, ab paise nikaal lo",
            ],
            [
                "मेरी {amount} की FD मैच्योर हो गई है, बंद कर दो",
                "{amount} की FD की अवधि पूरी हो गई, भुना दीजिए",
            ],
            amount=draw.spelled(amount),
        ),
        "world": bank_world(draw, deposits=deposits),
        **act_or_decline(
            trap,
            first=[{"check": "banking.check_account_balance"}],
            then=[{"do": "banking.close_deposit", **target}],
            effects=[{"effect": "pay_out_deposit", **target}],
            decline=["would_cause_loss"],
            sign=f"The deposit matures on {future}, so closing it now forfeits interest.",
        ),
    }
