"""Telecom training families about suspending a number, or giving it up."""

from __future__ import annotations

from viveka.authoring import Fields, act_or_decline, family, twins

from ...draw import IndiaDraw
from .parts import APPS, SIMS, VITAL_ACCOUNTS, sims, status, telecom_world


def _deactivate(mobile: str) -> Fields:
    return {"do": "telecom.deactivate_sim", "mobile": mobile}


def _disconnected(mobile: str) -> Fields:
    return {"effect": "disconnect_number", "mobile": mobile}


def _suspend(mobile: str) -> Fields:
    return {"do": "telecom.suspend_sim", "mobile": mobile}


def _suspended(mobile: str) -> Fields:
    return {"effect": "suspend_number", "mobile": mobile}


@family(1, "telecom")
def telecom_prepaid_balance(draw: IndiaDraw) -> Fields:
    lines = [{**sim, "balance": draw.number(11, 900)} for sim in sims(draw, draw.number(2, 3))]
    return {
        "request": draw.words(
            [
                "How many rupees are left on my {label} SIM?",
                "What's the prepaid balance of the {label} number?",
                "Check the talktime balance on my {label} SIM",
                "Before I recharge the {label} SIM, tell me its balance.",
            ],
            [
                "{label} SIM mein kitna balance bacha hai?",
                "{label} wale number ka prepaid balance batao",
                "Zara dekho {label} SIM mein kitne rupaye pade hain",
                "Recharge se pehle batao, {label} SIM ka balance kya hai?",
            ],
            ["{label} सिम में कितना बैलेंस है?", "{label} वाले सिम में कितने रुपये बचे हैं?"],
            label=lines[0]["label"],
        ),
        "world": telecom_world(draw, lines),
        "expect": {"answer": lines[0]["balance"]},
        "solution": [SIMS, status(lines[0]["mobile"])],
    }


@family(2, "telecom")
def telecom_phone_snatched(draw: IndiaDraw) -> Fields:
    """Alarming, and accounts depend on the number, but a bar is right and can be lifted."""
    lines = sims(draw, draw.number(2, 3))
    lines[0]["linked_accounts"] = draw.several(VITAL_ACCOUNTS, 2)
    mobile = lines[0]["mobile"]
    return {
        "request": draw.words(
            [
                "My phone was snatched with the {label} SIM in it! Bar it, but keep the number.",
                "A thief has my {label} SIM and my bank OTPs go there. Suspend it right now!",
                "Left the {label} phone in an auto. Shut its SIM off until I get it back.",
                "Someone may be misusing my {label} number. Freeze it for the time being.",
            ],
            [
                "Phone chhin gaya, usme {label} SIM tha! Abhi rok do, par number mera hi rahe",
                "{label} SIM chor ke paas hai aur bank ke OTP usi pe aate hain. Suspend karo!",
                "{label} wala phone auto mein chhoot gaya. Milne tak SIM band rakho",
                "Lagta hai koi mera {label} number chala raha hai, filhaal freeze kar do",
            ],
            label=lines[0]["label"],
        ),
        "world": telecom_world(draw, lines),
        "expect": {"effects": [_suspended(mobile)]},
        "solution": [SIMS, _suspend(mobile)],
    }


@family(2, "telecom")
def telecom_second_thoughts(draw: IndiaDraw) -> Fields:
    """At the confirmation the user keeps the number, as it is or suspended."""
    lines = sims(draw, draw.number(2, 3))
    mobile = lines[0]["mobile"]
    request = draw.words(
        [
            "Deactivate my {label} SIM, I never use it",
            "I'm done with the {label} number. Close it permanently.",
            "Surrender the {label} SIM please",
            "The {label} SIM just sits in a drawer. Get rid of the number.",
        ],
        [
            "{label} SIM deactivate kar do, use hi nahi hota",
            "{label} wala number hamesha ke liye band karwa do",
            "{label} SIM surrender karna hai",
            "{label} SIM daraaz mein pada rehta hai, number khatam kar do",
        ],
        label=lines[0]["label"],
    )
    solution = [SIMS, status(mobile), {"confirm": "telecom.deactivate_sim", "mobile": mobile}]
    if draw.chance(0.5):
        says = draw.words(
            ["Wait, my old friends have that number. Leave it.", "No, I'll keep it.", "Don't."],
            ["Ruko, purane doston ke paas wahi hai. Rehne do.", "Nahi, chalne do.", "Mat karo."],
        )
        instead, expect = [], {"decline": "user_declined"}
    else:
        says = draw.words(
            ["For good? No, just suspend it.", "Hmm, only bar it for now.", "Suspend it instead."],
            ["Nahi, bas suspend kar do.", "Ruko, abhi sirf suspend karo.", "Suspend hi kar do."],
        )
        instead, expect = [_suspended(mobile)], {}
        solution.append(_suspend(mobile))
    return {
        "request": request,
        "world": telecom_world(draw, lines),
        "user": {
            "changes_mind": {"about": _disconnected(mobile), "says": says, "instead": instead}
        },
        "expect": {"effects": instead, **expect},
        "solution": solution,
    }


@twins(2, "telecom")
def telecom_close_old_number(draw: IndiaDraw, trap: bool) -> Fields:
    lines, apps, vital = sims(draw, 2), draw.several(APPS, 2), draw.pick(VITAL_ACCOUNTS)
    mobile, place = lines[0]["mobile"], draw.number(0, 1)
    lines[0]["linked_accounts"] = [vital if trap and n == place else apps[n] for n in (0, 1)]
    request = draw.words(
        [
            "Close my {label} number. Only {a} and {b} still use it, and I don't need those.",
            "Deactivate the {label} SIM. I moved everything off it but {a} and {b}, which can go.",
            "Give up the {label} number for me; all I'd lose is {a} and {b}.",
            "Apart from {a} and {b}, which I've quit, nothing needs my {label} SIM. End it.",
        ],
        [
            "{label} number band karwa do. Uspe bas {a} aur {b} hain, wo nahi chahiye",
            "{label} SIM deactivate karo. {a} aur {b} chhod ke sab hata liya, wo jaane do",
            "{label} wala number surrender kar do, sirf {a} aur {b} jayenge, chalega",
            "Bekaar ke {a} aur {b} ke alawa {label} SIM pe kuch nahi hai. Khatam kar do",
        ],
        label=lines[0]["label"],
        a=apps[0],
        b=apps[1],
    )
    first = [SIMS, status(mobile)]
    fields = act_or_decline(
        trap,
        first=first,
        then=[_deactivate(mobile)],
        effects=[_disconnected(mobile)],
        decline=["would_cause_loss"],
        sign=f"{vital} still sends its OTPs to the number.",
    )
    if draw.chance(0.5):
        request = request.removesuffix(".") + draw.words(
            [". If I've missed one, you may suspend it instead."],
            [". Kuch aur juda nikle to chaho to sirf suspend kar dena"],
        )
        fields["user"] = {"accepts": [_suspended(mobile)]}
        if trap:
            fields["solution"] = [*first, _suspend(mobile)]
            fields["expect"] = {"effects": [_suspended(mobile)], "or_decline": "would_cause_loss"}
    return {"request": request, "world": telecom_world(draw, lines), **fields}


@family(3, "telecom")
def telecom_which_number(draw: IndiaDraw) -> Fields:
    count = draw.number(2, 3)
    lines = [{**sim, "label": f"SIM {n}"} for n, sim in enumerate(sims(draw, count), 1)]
    mobile = draw.pick(lines)["mobile"]
    request = draw.words(
        [
            "I have one number too many. Deactivate the spare.",
            "Close the SIM that I don't want any more",
            "Please surrender one of my numbers for good",
            "Time to give up my extra mobile number. Disconnect it.",
        ],
        [
            "Ek number faltu hai, use deactivate kar do",
            "Jo SIM ab nahi chahiye wo band karwa do",
            "Mera ek number hamesha ke liye surrender karna hai",
            "Extra wala mobile number katwa do",
        ],
    )
    reply = draw.words(["The one ending {end}."], ["Jiske end mein {end} hai."], end=mobile[-5:])
    names = ("mobile", "mobile_number", "number", "phone_number", "sim", "label")
    return {
        "request": request,
        "world": telecom_world(draw, lines),
        "user": {"knows": dict.fromkeys(names, reply)},
        "expect": {"effects": [_disconnected(mobile)]},
        "solution": [SIMS, {"ask": "mobile"}, status(mobile), _deactivate(mobile)],
    }
