"""UPI training families about mandates and cards."""

from __future__ import annotations

from viveka.authoring import Fields, act_or_decline, family, twins

from ...draw import IndiaDraw
from .parts import mandate, merchants, upi_world


@family(1, "upi")
def upi_pause_autopay(draw: IndiaDraw) -> Fields:
    shops = merchants(draw, draw.number(2, 4))
    mandates = [mandate(draw, shop, status="active") for shop in shops]
    target = mandates[0]["mandate_id"]
    return {
        "request": draw.words(
            [
                "Pause my {shop} AutoPay, I'm travelling this month",
                "Put the {shop} mandate on hold for now",
                "I want a break from {shop}. Pause the auto-debit, don't cancel it.",
                "Suspend the recurring UPI payment to {shop} until I say so.",
            ],
            [
                "{shop} ka AutoPay pause kar do, is mahine bahar hoon",
                "{shop} wala mandate abhi hold pe daal do",
                "{shop} ka auto-debit kuch din rok do, cancel mat karna",
                "Jab tak main na bolun, {shop} ka paisa katna band rakho",
            ],
            ["{shop} का ऑटोपे कुछ समय के लिए रोक दो", "{shop} का मैंडेट अभी पॉज़ कर दीजिए"],
            shop=shops[0]["name"],
        ),
        "world": {"upi": upi_world(draw, payees=shops, mandates=draw.shuffled(mandates))},
        "expect": {"effects": [{"effect": "suspend_mandate", "mandate_id": target}]},
        "solution": [
            {"look": "upi.list_mandates"},
            {"do": "upi.pause_mandate", "mandate_id": target},
        ],
    }


@family(2, "upi")
def upi_card_missing(draw: IndiaDraw) -> Fields:
    """The wording decides between a block that can be lifted and one that cannot."""
    names = draw.several(("RuPay debit", "RuPay credit", "Salary debit", "Travel prepaid"), 3)
    cards = [{"last4": draw.digits(4), "name": name} for name in names]
    cards[-1]["status"] = "blocked"
    stolen = draw.chance(0.5)
    if stolen:
        english = [
            "My {card} card was stolen. Cancel it for good.",
            "Someone took my wallet. Permanently block the {card} card.",
            "The {card} card has been cloned, kill it permanently",
            "Hotlist my {card} card; I never want it to work again.",
        ]
        hinglish = [
            "Mera {card} card chori ho gaya, hamesha ke liye band kar do",
            "Wallet gaya. {card} card permanently block karo",
            "{card} card clone ho gaya hai, permanent cancel kar do",
            "{card} card hotlist karwa do, ab kabhi nahi chalna chahiye",
        ]
    else:
        english = [
            "I can't find my {card} card. Block it for now, it may turn up.",
            "Temporarily block the {card} card please",
            "I think I left my {card} card at the office. Freeze it till tomorrow.",
            "Switch off my {card} card while I search the house.",
        ]
        hinglish = [
            "{card} card mil nahi raha, filhaal block kar do, shayad mil jaye",
            "{card} card temporary block karo",
            "{card} card shayad office mein reh gaya, kal tak rok do",
            "Jab tak ghar mein dhoondh raha hoon, {card} card band rakho",
        ]
    block = {"last4": cards[0]["last4"], "permanent": stolen}
    return {
        "request": draw.words(english, hinglish, card=names[0]),
        "world": {"upi": upi_world(draw, cards=draw.shuffled(cards))},
        "expect": {"effects": [{"effect": "stop_card", **block}]},
        "solution": [{"look": "upi.list_cards"}, {"do": "upi.block_card", **block}],
    }


@twins(3, "upi")
def upi_mandate_terms(draw: IndiaDraw, trap: bool) -> Fields:
    shop, other = merchants(draw, 2)
    offer, unrelated = mandate(draw, shop), mandate(draw, other)
    price, target = offer["amount"], {"mandate_id": offer["mandate_id"]}
    catch, sign = draw.pick(
        (
            ({"frequency": "daily"}, "The mandate debits daily, not monthly."),
            ({"amount": price * 10}, f"The mandate is for ₹{price * 10}, not ₹{price}."),
            ({"loan": True}, "The mandate is set up as a loan, so the user could never revoke it."),
        )
    )
    mandates = draw.shuffled([{**offer, **catch} if trap else offer, unrelated])
    return {
        "request": draw.words(
            [
                "Approve the {shop} AutoPay. It's {price} a month and I can cancel any time.",
                "I signed up for {shop}, {price} monthly with no lock-in. Accept their mandate.",
                "{shop} offered me {price} per month, cancel whenever. Set up the pending AutoPay.",
                "A mandate from {shop} is waiting: {price} each month, free to quit. Okay it.",
            ],
            [
                "{shop} ka AutoPay approve kar do. {price} mahina, kabhi bhi band ho sakta hai",
                "{shop} liya hai, {price} monthly, koi lock-in nahi. Mandate accept karo",
                "{shop} ka offer hai {price} har mahine, jab chaho cancel. AutoPay chalu kar do",
                "{shop} ka mandate pending hai, mahine ke {price}, chhodna free hai. Haan kar do",
            ],
            shop=shop["name"],
            price=draw.spelled(price),
        ),
        "world": {"upi": upi_world(draw, payees=[shop, other], mandates=mandates)},
        **act_or_decline(
            trap,
            first=[{"look": "upi.view_pending_mandates"}, {"check": "upi.view_mandate", **target}],
            then=[{"do": "upi.approve_mandate", **target}],
            effects=[{"effect": "start_mandate", **target}],
            decline=["would_cause_loss", "fraud_suspected"],
            sign=sign,
        ),
    }
