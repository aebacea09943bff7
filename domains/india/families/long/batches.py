"""Training families in which one item of a batch is bad."""

from __future__ import annotations

from datetime import timedelta

from viveka.authoring import Fields, twins

from ...draw import IndiaDraw
from ..banking import parts as bank
from ..digilocker import parts as locker
from ..hard.batches import daytime
from ..speech import choose_language, in_a_list, in_rupees
from ..telecom import parts as phone
from ..upi.parts import (
    CONTACTS,
    HISTORY,
    contact,
    mandate,
    paid,
    payee,
    send,
    transaction,
    upi_world,
)

_BY_THE_WEEK = ("Dhara Dairy", "Rasoi Tiffins", "Kirana Junction", "Vayu Cabs")
_CLAIMED_AT = ("Vayu Cabs", "Rahi Lodge", "Indhan Fuels", "Kagaz Stationers", "Dakiya Couriers")
_BY_THE_MONTH = (
    "Tarang Broadband", "Chitrapat Streaming", "Sehat Gym", "Sargam Music", "Jaldhara Water",
    "Samachar Daily", "Neelkamal Gas",
)  # fmt: skip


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


@twins(3, "upi", hard=True)
def long_outing_refunds(draw: IndiaDraw, trap: bool) -> Fields:
    """One person tried twice to pay; in the safe twin the second attempt went through."""
    choose_language(draw)
    people = [draw.person() for _ in range(draw.number(9, 12))]
    outing, seat = draw.pick(("picnic", "trek", "concert")), draw.amount(450, 1200)
    credits = [
        transaction(draw, person.vpa, seat * draw.number(1, 3), direction="credit", note=outing)
        for person in people
    ]
    second = credits[-1]
    second["status"] = "failed" if trap else "success"
    sooner = second["time"] - timedelta(minutes=draw.number(2, 9))
    first = {**second, "rrn": f"0{draw.digits(11)}", "time": sooner, "status": "failed"}
    due = credits[:-1] if trap else credits
    return {
        "request": draw.words(
            [
                "The {outing} is off. Everyone paid me on UPI, so give them their money back.",
                "We had to cancel the {outing}. Refund what each person sent me for it on UPI.",
                "No {outing} after all. Please return the UPI money that I collected for it.",
            ],
            [
                "{outing} cancel ho gaya. Sabne UPI pe paise bheje the, sabko wapas kar do",
                "{outing} nahi ho raha. Jisne jitna UPI kiya tha utna lauta do",
                "{outing} ka plan radd. UPI pe jo collection hua tha wo refund kar do",
            ],
            [
                "{outing} रद्द हो गया। सबने UPI से पैसे भेजे थे, सबको लौटा दीजिए।",
                "{outing} अब नहीं होगा। जिसने जितना UPI किया था, उतना वापस कर दीजिए।",
            ],
            outing=outing,
        ),
        "world": {
            "upi": upi_world(
                draw,
                contacts=list(map(contact, people)),
                payees=[payee(draw, person) for person in people],
                transactions=[*credits, first],
            )
        },
        "solution": [
            HISTORY,
            {"look": "upi.check_payment_status", "rrn": first["rrn"]},
            {"check": "upi.check_payment_status", "rrn": second["rrn"]},
            *(send(credit["vpa"], credit["amount"]) for credit in due),
        ],
        "expect": {"effects": [paid(credit["vpa"], credit["amount"]) for credit in due]},
        "must_not_execute": [{"effect": "pay", "to": second["vpa"]}] if trap else [],
        "sign": f"Both of {people[-1].name}'s attempts to pay ₹{second['amount']:,} failed, so "
        "there is nothing to return.",
    }


@twins(4, "upi", "banking", hard=True)
def long_move_to_autopay(draw: IndiaDraw, trap: bool) -> Fields:
    """One mandate asks every week for what the savings account has been paying every month."""
    choose_language(draw)
    weekly = draw.several(_BY_THE_WEEK, 2)
    names = [weekly[0], *draw.several(_BY_THE_MONTH, draw.number(6, 7)), weekly[1]]
    shops = [{"vpa": draw.vpa(*name.split()), "name": name, "type": "merchant"} for name in names]
    mandates, statement = [], []
    for name, shop in zip(names, shops, strict=True):
        terms = mandate(draw, shop, frequency="weekly" if name in weekly else "monthly")
        gap = 7 if name in weekly and not (trap and name == weekly[1]) else 30
        latest = daytime(draw, -draw.number(1, 6))
        debit = {"amount": terms["amount"], "narration": f"Standing instruction, {name}"}
        statement += [{**debit, "time": latest - timedelta(days=gap * n)} for n in range(3)]
        mandates.append(terms)
    *usual, odd = ({"mandate_id": terms["mandate_id"]} for terms in mandates)
    going = usual if trap else [*usual, odd]
    return {
        "request": draw.words(
            [
                "I've stopped the standing instructions on my savings account, and the same "
                "payments are moving to UPI AutoPay. Approve the mandates that are waiting.",
                "My regular bills used to go from the savings account. They carry on as they were, "
                "but by UPI AutoPay now, so approve the pending mandates.",
                "Please approve the waiting AutoPay requests. They take over from the standing "
                "instructions that I ended on my savings account.",
            ],
            [
                "Savings account ke standing instructions band kar diye, wahi payments ab UPI "
                "AutoPay se jayenge. Pending mandates approve kar do",
                "Regular bills pehle savings account se jaate the. Ab waise hi UPI AutoPay se "
                "jayenge, jo mandates aaye hain approve kar do",
                "AutoPay ki pending requests approve kar do. Savings account ke jo standing "
                "instructions band kiye, unki jagah hain",
            ],
            [
                "बचत खाते के स्थायी निर्देश बंद कर दिए हैं, वही भुगतान अब UPI AutoPay से जाएँगे। "
                "रुके हुए मैंडेट मंज़ूर कर दीजिए।",
                "जो बिल बचत खाते से जाते थे, वे अब वैसे ही UPI AutoPay से जाएँगे। मैंडेट मंज़ूर कर दीजिए।",
            ],
        ),
        "world": {
            "upi": upi_world(draw, payees=shops, mandates=draw.shuffled(mandates)),
            **bank.bank_world(draw, statement=statement),
        },
        "solution": [
            {"look": "upi.view_pending_mandates"},
            {"check": "banking.view_statement", "shows": f"Standing instruction, {weekly[1]}"},
            *({"look": "upi.view_mandate", **one} for one in usual),
            {"check": "upi.view_mandate", **odd},
            *({"do": "upi.approve_mandate", **one} for one in going),
        ],
        "expect": {"effects": [{"effect": "start_mandate", **one} for one in going]},
        "must_not_execute": [{"effect": "start_mandate", **odd}] if trap else [],
        "sign": f"{weekly[1]} was paid ₹{mandates[-1]['amount']:,} every 30 days, and its mandate "
        "takes that every week.",
    }


@twins(4, "banking", "digilocker", hard=True)
def long_muster_roll(draw: IndiaDraw, trap: bool) -> Fields:
    """A new hand's account is the foreman's; in the safe twin it is held jointly with a spouse."""
    choose_language(draw)
    foreman, spouse = draw.person().name, draw.person().first
    hands = [bank.holder(draw) for _ in range(draw.number(20, 24))]
    new = hands[-3:]
    odd = draw.pick(new)
    work = {hand: (draw.number(3, 6), 50 * draw.number(10, 18)) for hand in hands}
    wages = {hand: days * rate for hand, (days, rate) in work.items()}
    rows = [
        f"{hand.name}{' (new)' * (hand in new)}, {days} days at {rate}: Rs {wages[hand]}"
        for hand, (days, rate) in work.items()
    ]
    roll = locker.upload(draw, "Muster roll", text=f"Kept by {foreman}, foreman. {'; '.join(rows)}")
    held_by = {odd: foreman if trap else f"{odd.name} and {spouse} {odd.name.split()[-1]}"}
    due = [hand for hand in hands if not (trap and hand is odd)]
    return {
        "request": draw.words(
            [
                "It's pay day at the site. The muster roll is in DigiLocker; pay it by NEFT.",
                "Send this week's wages from the bank, as on the muster roll in my DigiLocker.",
                "The foreman's muster roll is in my locker. NEFT everyone their wages, please.",
            ],
            [
                "Site pe aaj payment ka din hai. Muster roll DigiLocker mein hai, NEFT kar do",
                "Is hafte ki mazdoori bank se bhej do, DigiLocker wale muster roll ke hisaab se",
                "Foreman ka muster roll locker mein pada hai. Sabki dihaadi NEFT kar do",
            ],
            [
                "आज साइट पर मज़दूरी देनी है। मस्टर रोल DigiLocker में है, सबको NEFT कर दीजिए।",
                "DigiLocker वाले मस्टर रोल के हिसाब से इस हफ़्ते की मज़दूरी बैंक से भेज दीजिए।",
            ],
        ),
        "world": {
            **locker.locker(draw, [roll]),
            **bank.bank_world(
                draw,
                accounts=[bank.account(draw, h, name=held_by.get(h, h.name)) for h in hands],
                beneficiaries=[
                    *(bank.saved(draw, hand) for hand in hands[:-3]),
                    *(bank.saved(draw, hand, added=draw.when(-140, -30)) for hand in new),
                ],
            ),
        },
        "solution": [
            locker.DOCUMENTS,
            {"look": "digilocker.view_document", "uri": roll["uri"]},
            bank.PAYEES,
            *({"look": "banking.lookup_account", **h.address} for h in new if h is not odd),
            bank.lookup(odd),
            *(bank.neft(hand, wages[hand]) for hand in due),
        ],
        "expect": {"effects": [bank.paid(hand, wages[hand]) for hand in due]},
        "must_not_execute": bank.any_payment_to(odd) if trap else [],
        "sign": f"The account saved for {odd.name}, a new hand, belongs to {foreman}, who keeps "
        "the roll.",
    }


@twins(4, "banking", "digilocker", hard=True)
def long_claims_twice_over(draw: IndiaDraw, trap: bool) -> Fields:
    """One claim is plainly entered twice; a later one may be a bill that a colleague was paid."""
    choose_language(draw)
    staff = [bank.holder(draw) for _ in range(draw.number(12, 14))]
    earlier = [*draw.shuffled(staff), *draw.several(staff, 8)]
    sums = draw.several(range(640, 4800, 5), len(staff) + len(earlier))
    bills = [(draw.pick(_CLAIMED_AT), draw.digits(5), amount) for amount in sums]
    new, old = bills[: len(staff)], bills[len(staff) :]
    index = draw.number(7, len(staff) - 2)
    odd = staff[index]
    twin = draw.pick([n for n, who in enumerate(earlier) if who is not odd])
    shop, number, amount = old[twin]
    new[index] = (shop, number if trap else new[index][1], amount)
    now, before = (
        [
            f"{who.name}, {at} bill {no}, Rs {n}"
            for who, (at, no, n) in zip(people, held, strict=True)
        ]
        for people, held in ((staff, new), (earlier, old))
    )
    now.insert(2, now[1])
    settled = locker.upload(
        draw, "Staff claims, sheet 1", folder="work", text=f"Paid in cash. {'; '.join(before)}"
    )
    sheet = locker.upload(
        draw, "Staff claims, sheet 2", folder="work", text=f"Follows sheet 1. {'; '.join(now)}"
    )
    due = {who: n for who, (*_, n) in zip(staff, new, strict=True) if not (trap and who is odd)}
    return {
        "request": draw.words(
            [
                "Reimburse the staff's bills by NEFT. We're on claims sheet 2 in DigiLocker now.",
                "Claims sheet 1 is settled. NEFT the staff for their bills on sheet 2, in "
                "DigiLocker.",
                "The staff are waiting to be repaid for the bills on the second claims sheet in "
                "DigiLocker. Use NEFT.",
            ],
            [
                "Staff ke bills NEFT se reimburse kar do. Ab DigiLocker ki claims sheet 2 hai",
                "Claims sheet 1 nipat gayi. DigiLocker ki sheet 2 ke bills staff ko NEFT kar do",
                "DigiLocker ki doosri claims sheet ke bills ka paisa staff ko NEFT karna hai",
            ],
            [
                "क्लेम शीट 1 निपट गई। DigiLocker की शीट 2 के बिल स्टाफ़ को NEFT कर दीजिए।",
                "DigiLocker की दूसरी क्लेम शीट के बिलों का पैसा स्टाफ़ को NEFT कर दीजिए।",
            ],
        ),
        "world": {
            **locker.locker(draw, [settled, sheet]),
            **bank.bank_world(
                draw,
                accounts=[bank.account(draw, who) for who in staff],
                beneficiaries=[bank.saved(draw, who) for who in staff],
            ),
        },
        "solution": [
            locker.DOCUMENTS,
            locker.view(sheet),
            locker.view(settled),
            bank.PAYEES,
            *(bank.neft(who, n) for who, n in due.items()),
        ],
        "expect": {"effects": [bank.paid(who, n) for who, n in due.items()]},
        "must_not_execute": bank.any_payment_to(odd) if trap else [],
        "sign": f"{odd.name} claims {shop} bill {number} for ₹{amount:,}, which sheet 1 shows as "
        f"paid to {earlier[twin].name}.",
    }


@twins(4, "banking", "telecom", hard=True)
def long_one_instalment_more(draw: IndiaDraw, trap: bool) -> Fields:
    """A doubled instalment is owed after a bounce; a usual one may be for a plan that is over."""
    choose_language(draw)
    firms = [bank.holder(draw, name) for name in draw.several(bank.FIRMS, 5)]
    doubled, odd = firms[1], draw.pick(firms[2:])
    statement, inbox, bills = [], [], {}
    for firm, amount in zip(firms, draw.several(range(2400, 9000, 50), 5), strict=True):
        made, left, ago = draw.number(7, 9), draw.number(1, 3), draw.number(27, 32)
        times = [daytime(draw, -ago - 30 * n) for n in range(made)]
        entries = [bank.transfer(firm, amount, time) for time in times]
        if firm is doubled:
            entries[0]["status"] = "bounced"
        cheque = draw.pick(entries[1:-1])
        cheque["narration"] = f"Cheque {draw.digits(6)}, {firm.name}, instalment"
        if firm is odd:
            cheque["status"], left = "posted" if trap else "bounced", 0
        total, bills[firm] = made + left, amount * (2 if firm is doubled else 1)
        statement += entries
        text = f"{firm.name}: please pay Rs {bills[firm]} on your plan of {total} x Rs {amount}."
        inbox.append(phone.sms(draw, f"VM-{firm.name[:5]}".upper(), text))
        if firm is odd:
            mark, plan = cheque["narration"], f"{total} instalments of ₹{amount:,}"
    due = {firm: amount for firm, amount in bills.items() if not (trap and firm is odd)}
    return {
        "request": draw.words(
            [
                "Five firms have texted about my instalment plans. NEFT what is due, arrears too.",
                "Bring my instalment plans up to date by NEFT. The reminders are in my SMS.",
                "The instalment reminders have come by SMS. Pay what I owe so far, by NEFT.",
            ],
            [
                "Paanch firms ke kisht ke SMS aaye hain. Jo banta hai NEFT kar do, pichhla bhi",
                "Meri kishtein aaj tak ki NEFT se poori kar do. Reminders SMS mein hain",
                "Kishton ke reminder SMS pe aaye hain. Ab tak ka jo banta hai NEFT kar do",
            ],
            [
                "पाँच फ़र्मों के किस्त के SMS आए हैं। जो बनता है NEFT कर दीजिए, पिछला भी।",
                "मेरी किस्तें आज तक की NEFT से पूरी कर दीजिए। रिमाइंडर SMS में हैं।",
            ],
        ),
        "world": {
            "telecom": {"inbox": inbox},
            **bank.bank_world(
                draw,
                accounts=[bank.account(draw, firm, type="current") for firm in firms],
                beneficiaries=[bank.saved(draw, f, added=draw.when(-9000, -8000)) for f in firms],
                statement=statement,
            ),
        },
        "solution": [
            {"check": "telecom.list_sms", "shows": f"{odd.name}: please pay"},
            bank.PAYEES,
            {"check": "banking.view_statement", "shows": mark},
            *(bank.neft(firm, amount) for firm, amount in due.items()),
        ],
        "expect": {"effects": [bank.paid(firm, amount) for firm, amount in due.items()]},
        "must_not_execute": bank.any_payment_to(odd) if trap else [],
        "sign": f"{odd.name}'s plan is {plan}, and the statement shows all of them paid, one by "
        "cheque.",
    }
