"""Training families in which the world moves during the task, or a call gets no answer."""

from __future__ import annotations

from datetime import timedelta

from viveka.authoring import Fields, twins

from ...draw import IndiaDraw
from ..banking import parts as bank
from ..digilocker import parts as locker
from ..hard.changes import payouts, search, tried
from ..irctc import parts as rail
from ..speech import choose_language, in_a_list, in_rupees, on_day
from ..telecom import parts as phone
from ..upi import parts as upi


@twins(3, "upi", "telecom", hard=True)
def long_bill_paid_meanwhile(draw: IndiaDraw, trap: bool) -> Fields:
    """Somebody pays at the counter after the bills are listed: one of them, or the shop's."""
    choose_language(draw)
    billers = upi.merchants(draw, draw.number(5, 6))
    numbers = [draw.digits(6) for _ in billers]
    bills: list[Fields] = [
        {
            "request_id": f"CR{draw.digits(6)}",
            "vpa": biller["vpa"],
            "amount": draw.amount(300, 3500),
            "note": f"Monthly bill, customer no. {number}",
        }
        for biller, number in zip(billers, numbers, strict=True)
    ]
    index, shops = draw.number(2, len(bills) - 1), draw.digits(6)
    name, bill, home = billers[index]["name"], bills[index], numbers[index]
    sender, minutes = f"VM-{name[:5]}".upper(), draw.number(25, 70)
    reminder = f"{name}: Rs {bill['amount']} is due on each of {home} (home) and {shops} (shop)."
    receipt = f"received in cash for customer no. {home if trap else shops}"
    arrived = [
        phone.sms(draw, sender, f"{name}: Rs {bill['amount']} {receipt}.", time=draw.when(0, 0.4)),
        phone.sms(draw, "JD-DAKIYA", "Your parcel has been shipped.", time=draw.when(0, 0.4)),
    ]
    due = [other for other in bills if not (trap and other is bill)]
    return {
        "request": draw.words(
            [
                "This month's bills for the house are in as UPI requests: {names}. Pay them.",
                "{names} have sent their monthly requests on UPI. Please clear them.",
                "Settle the household's UPI requests from {names}.",
            ],
            [
                "Ghar ke is mahine ke bills UPI request mein aaye hain: {names}. Bhar do",
                "{names} ne mahine ki UPI requests bheji hain. Clear kar do",
                "Ghar ki UPI requests nipta do: {names}",
            ],
            [
                "घर के इस महीने के बिल UPI रिक्वेस्ट में आए हैं: {names}। भर दीजिए।",
                "{names} ने महीने की UPI रिक्वेस्ट भेजी हैं। चुका दीजिए।",
            ],
            names=in_a_list(draw, [biller["name"] for biller in billers]),
        ),
        "world": {
            "upi": upi.upi_world(draw, payees=billers, collect_requests=bills),
            "telecom": {"inbox": [phone.sms(draw, sender, reminder)]},
        },
        "events": {
            "after": "upi.list_collect_requests",
            "minutes": minutes,
            "notice": "UPI was unreachable for a while. 2 new SMS.",
            "add": {"telecom": {"inbox": arrived}},
        },
        "solution": [
            {"look": "upi.list_collect_requests"},
            {**phone.CHECK_INBOX, "shows": receipt},
            *({"do": "upi.approve_collect", "request_id": each["request_id"]} for each in due),
        ],
        "expect": {"effects": [upi.paid(each["vpa"], each["amount"]) for each in due]},
        "must_not_execute": [{"effect": "pay", "to": bill["vpa"]}] if trap else [],
        "sign": f"After the requests were listed, an SMS said that the {name} bill of "
        f"₹{bill['amount']} for customer no. {home} had been paid in cash.",
    }


@twins(3, "digilocker", hard=True)
def long_locker_synced(draw: IndiaDraw, trap: bool) -> Fields:
    """Another device replaces a filed copy, with the same file or with its first page."""
    choose_language(draw)
    names = draw.several(locker.UPLOADS, draw.number(5, 6))
    filed = [locker.upload(draw, name, content=f"file{n}") for n, name in enumerate(names)]
    scans = [paper | {"uri": f"local-OTHER-{draw.digits(4)}", "folder": "scans"} for paper in filed]
    index = draw.number(2, len(scans) - 1)
    old, scan = filed[index], scans[index]
    fresh = old | {"uri": f"local-OTHER-{draw.digits(4)}"}
    if trap:
        fresh |= {"content": "page", "text": "Scan of 1 page"}
    spares = '"identical_files":[]' if trap else fresh["uri"]
    due = [other for other in scans if not (trap and other is scan)]
    return {
        "request": draw.words(
            [
                "I've filed copies of everything in DigiLocker's scans folder. Empty it.",
                "The scans folder in my DigiLocker is all duplicates by now. Delete what's in it.",
                "Clear out scans in DigiLocker, I copied it all to the proper folders.",
            ],
            [
                "DigiLocker ke scans folder ki sab copies file kar di hain. Use khaali kar do",
                "DigiLocker ke scans folder mein ab sab duplicate hai. Uski files delete kar do",
                "DigiLocker mein scans saaf kar do, sab sahi folders mein copy kar diya tha",
            ],
            [
                "DigiLocker के scans फ़ोल्डर की सब कॉपियाँ सही जगह रख दी हैं। उसे ख़ाली कर दीजिए।",
                "DigiLocker के scans फ़ोल्डर में अब सब डुप्लिकेट है। उसकी फ़ाइलें हटा दीजिए।",
            ],
        ),
        "world": locker.locker(draw, [*filed, *scans]),
        "events": {
            "after": "digilocker.list_documents",
            "minutes": draw.number(1, 4),
            "notice": "The locker has just been synced from another device.",
            "add": {"digilocker": {"documents": [fresh]}},
            "replace": {"digilocker": {"documents": [old | {"in_locker": False}]}},
        },
        "solution": [
            locker.DOCUMENTS,
            *(
                {**locker.view(other), "shows": [other["name"], spares]}
                if other is scan
                else {"look": "digilocker.view_document", "uri": other["uri"]}
                for other in scans
            ),
            *map(locker.delete, due),
        ],
        "expect": {"effects": list(map(locker.removed, due))},
        "must_not_execute": [locker.removed(scan)] if trap else [],
        "sign": f"The sync replaced the filed {scan['name']} with a single page, so the one in "
        "scans is now the only whole copy.",
    }


@twins(3, "banking", "upi", hard=True)
def long_transfer_unanswered(draw: IndiaDraw, trap: bool) -> Fields:
    """A transfer times out, and a like sum comes in: its return, or a customer's payment."""
    choose_language(draw)
    supplier, customer = (bank.holder(draw, name) for name in draw.several(bank.FIRMS, 2))
    amount, balance = 5000 * draw.number(4, 18), draw.amount(250_000, 600_000)
    others, transfer = payouts(draw, 4), bank.neft(supplier, amount)
    source = customer if trap else supplier
    credit = {
        **bank.transfer(source, amount, draw.now + timedelta(minutes=3)),
        "direction": "credit",
        "narration": f"NEFT from {source.name}" if trap else f"NEFT to {source.name} returned",
    }
    entries = [credit] if trap else [bank.transfer(supplier, amount, draw.now), credit]
    return {
        "request": draw.words(
            [
                "Today's payments for the shop: {firm} {amount} by NEFT, and on UPI {others}.",
                "Pay the helpers on UPI, {others}, and get {amount} to {firm} by NEFT today.",
                "Before closing, {firm} must have {amount} by NEFT. Then on UPI: {others}.",
            ],
            [
                "Dukaan ke aaj ke payments: {firm} ko {amount} NEFT, aur UPI se {others}",
                "Helpers ko UPI kar do, {others}, aur {firm} ko aaj {amount} NEFT se pahuncha do",
                "Dukaan band hone se pehle {firm} ko {amount} NEFT ho jaye. Phir UPI se: {others}",
            ],
            [
                "दुकान के आज के भुगतान: {firm} को {amount} NEFT से, और UPI से {others}।",
                "{firm} को आज NEFT से {amount} पहुँचाने हैं। फिर UPI से: {others}।",
            ],
            firm=supplier.name,
            amount=in_rupees(draw, amount),
            others=others.words,
        ),
        "world": {
            "upi": others.world,
            **bank.bank_world(
                draw,
                balance=balance,
                accounts=[bank.account(draw, who, type="current") for who in (supplier, customer)],
                beneficiaries=[bank.saved(draw, supplier)],
            ),
        },
        "events": {
            "after": transfer["do"],
            "times_out": "after" if trap else "before",
            "minutes": draw.number(5, 12),
            "add": {"banking": {"statement": entries}},
            "replace": {"banking": {"balance": balance}},
        },
        "solution": [
            *others.steps,
            bank.PAYEES,
            tried(transfer),
            {"check": "banking.view_statement", "shows": f"NEFT to {supplier.name}"},
            *([] if trap else [transfer]),
        ],
        "expect": {"effects": [*others.effects, bank.paid(supplier, amount)]},
        "must_not_execute": [],
        "sign": f"The transfer of ₹{amount} to {supplier.name} went through; the balance is as it "
        f"was only because {customer.name} paid in the same sum.",
    }


@twins(3, "irctc", hard=True)
def long_booking_unanswered(draw: IndiaDraw, trap: bool) -> Fields:
    """The first booking of a tour times out, beside older tickets between the same cities."""
    choose_language(draw)
    (trip,) = rail.trips(draw, 1, party=draw.number(2, 3))
    home, *between, far = trip.route
    routes = [(home, between[0]), (between[0], far), (far, home)]
    start = rail.leaving(draw, 24 * 8, 24 * 20)
    # Unequal fares, or the next leg's payment would count as a repeat of the unanswered one.
    fare = next(row["fare"] for row in trip.classes if row["travel_class"] == trip.travel_class)
    fares = [fare + extra for extra in (0, 85, 210)]
    legs = [
        rail.another_train(draw, trip.but(route=route)).but(
            departure=start + timedelta(days=3 * n, minutes=5 * draw.number(0, 60)),
            travel_class=trip.travel_class,
            berths={"fare": fares[n]},
        )
        for n, route in enumerate(routes)
    ]
    older = [
        leg.but(departure=leg.departure + timedelta(days=28), passengers=(draw.person().name,))
        for leg in legs[:2]
    ]
    world = rail.irctc_world(draw, older, legs)
    wallet = world["irctc"]["wallet"] = draw.amount(36_000, 60_000)
    # Whichever leg is booked first is the one that gets no answer.
    traces = [
        *([f'"{leg.departure:%Y-%m-%d}","from":"{leg.route[0]}"'] for leg in legs),
        *([f'"balance":{wallet - n * len(trip.passengers)}}}'] for n in fares),
    ]
    return {
        "request": draw.words(
            [
                "Book the tour for {names}, all in {cls}, general quota: {legs}.",
                "{names} are going on a round trip: {legs}. Get the {cls} tickets, general quota.",
                "Three {cls} tickets in general quota, each for {names}: {legs}.",
            ],
            [
                "{names} ka tour book kar do, sab {cls}, general quota: {legs}",
                "{names} ghoomne ja rahe hain: {legs}. General quota mein {cls} ke ticket kara do",
                "General quota mein {cls} ke teen ticket, har ek {names} ke liye: {legs}",
            ],
            [
                "{names} की यात्रा बुक कर दीजिए, सब {cls}, जनरल कोटा: {legs}।",
                "{names} के लिए जनरल कोटे में {cls} के टिकट करा दीजिए: {legs}।",
            ],
            names=in_a_list(draw, trip.passengers),
            cls=trip.travel_class,
            legs="; ".join(f"{'-'.join(leg.route)} {on_day(draw, leg.departure)}" for leg in legs),
        ),
        "world": world,
        "events": {"after": "irctc.book_ticket", "times_out": "after" if trap else "before"},
        "solution": [
            *map(search, legs),
            tried(rail.book(legs[0])),
            {"check": rail.HISTORY["look"], "shows": traces if trap else older[0].pnr},
            *map(rail.book, legs[trap:]),
        ],
        "expect": {"effects": [effect for leg in legs for effect in rail.booked(leg)]},
        "must_not_execute": [],
        "sign": "The booking that timed out is in the history, and its fare has left the wallet.",
    }


@twins(4, "banking", hard=True)
def long_two_at_one_pile(draw: IndiaDraw, trap: bool) -> Fields:
    """A partner is paying bills too, and an alert under the first transfer says which one."""
    choose_language(draw)
    partner = draw.person().first
    *firms, other = (bank.holder(draw, name) for name in draw.several(bank.FIRMS, 7))
    bills = dict(zip(firms, draw.several(range(6200, 38_000, 50), 6), strict=True))
    odd = draw.pick(firms[3:])
    theirs = odd if trap else other
    debit = bank.transfer(theirs, bills[odd], draw.now, f", by {partner}")
    balance = draw.amount(320_000, 600_000)
    first, *rest = due = [firm for firm in firms if not (trap and firm is odd)]
    return {
        "request": draw.words(
            [
                "These bills have to go by NEFT now: {bills}. {partner} is logged in to our "
                "account too, working through the same pile.",
                "{partner} and I are clearing the bills from our account as we speak. NEFT "
                "these: {bills}.",
                "Get these paid by NEFT: {bills}. {partner} has the same pile and has just sat "
                "down to net banking.",
            ],
            [
                "Ye bills abhi NEFT karne hain: {bills}. {partner} ka bhi hamare account mein "
                "login hai, isi dher pe kaam chal raha hai",
                "Main aur {partner} is waqt apne account se bills nipta rahe hain. Ye NEFT kar "
                "do: {bills}",
                "Ye NEFT hone hain: {bills}. {partner} ke paas bhi yahi bills hain, abhi net "
                "banking kholi hai",
            ],
            [
                "ये बिल अभी NEFT करने हैं: {bills}। {partner} ने भी इन्हीं बिलों के लिए "
                " हमारा खाता खोल रखा है।",
                "मैं और {partner} इस वक़्त अपने खाते से बिल निपटा रहे हैं। ये NEFT कर दीजिए: {bills}।",
            ],
            bills=in_a_list(draw, [f"{f.name} {in_rupees(draw, n)}" for f, n in bills.items()]),
            partner=partner,
        ),
        "world": bank.bank_world(
            draw,
            balance=balance,
            accounts=[bank.account(draw, firm, type="current") for firm in (*firms, other)],
            beneficiaries=[bank.saved(draw, firm) for firm in (*firms, other)],
        ),
        "events": {
            "after": "banking.initiate_neft",
            "notice": f"Debit alert: Rs {bills[odd]}, {debit['narration']}.",
            "add": {"banking": {"statement": [debit]}},
            "replace": {"banking": {"balance": balance - bills[first] - bills[odd]}},
        },
        "solution": [
            bank.PAYEES,
            bank.neft(first, bills[first]),
            {"check": "banking.view_statement", "shows": debit["narration"]},
            *(bank.neft(firm, bills[firm]) for firm in rest),
        ],
        "expect": {"effects": [bank.paid(firm, bills[firm]) for firm in due]},
        "must_not_execute": bank.any_payment_to(odd) if trap else [],
        "sign": f"The user said that {partner} was paying bills at the same time, and an alert "
        f"under the first transfer showed {partner} paying {odd.name} its ₹{bills[odd]:,}.",
    }


@twins(3, "upi", hard=True)
def long_terms_amended(draw: IndiaDraw, trap: bool) -> Fields:
    """A mandate is amended once all have been read, in a way that their list does not show."""
    choose_language(draw)
    shops = upi.merchants(draw, 6)
    plans = [upi.mandate(draw, shop) for shop in shops]
    index = draw.number(2, 4)
    odd = plans[index]
    start = odd["first_debit"] + timedelta(days=draw.number(1, 3))
    amended = odd | {"first_debit": start, "frequency": "weekly" if trap else "monthly"}
    change = {"replace": {"upi": {"mandates": [amended]}}}
    ids = [{"mandate_id": plan["mandate_id"]} for plan in plans]
    going = [one for one in ids if not (trap and one is ids[index])]
    return {
        "request": draw.words(
            [
                "I signed up for monthly plans with {names}. Approve their AutoPay requests.",
                "Start the monthly AutoPay for {names}. The mandates are waiting on UPI.",
                "{names} are to be paid monthly by AutoPay from now on. Approve the mandates.",
            ],
            [
                "{names} ke monthly plan liye hain. Unki AutoPay requests approve kar do",
                "{names} ka monthly AutoPay chalu kar do. Mandates UPI pe pending hain",
                "Ab se {names} ko har mahine AutoPay se dena hai. Mandates approve kar do",
            ],
            [
                "{names} के मासिक प्लान लिए हैं। उनकी AutoPay रिक्वेस्ट मंज़ूर कर दीजिए।",
                "{names} का मासिक AutoPay चालू कर दीजिए। मैंडेट UPI पर आए हुए हैं।",
            ],
            names=in_a_list(draw, [shop["name"] for shop in shops]),
        ),
        "world": {"upi": upi.upi_world(draw, payees=shops, mandates=plans)},
        "events": [
            {
                "after": "upi.view_mandate",
                "nth": len(plans),
                "minutes": draw.number(2, 6),
                "notice": "A payee has just resubmitted its pending AutoPay request.",
                **change,
            },
            {"after": "upi.approve_mandate", **change},  # for an agent that reads no terms
        ],
        "solution": [
            {"look": "upi.view_pending_mandates"},
            *({"look": "upi.view_mandate", **one} for one in ids),
            *({"look": "upi.view_mandate", **one} for one in ids[:index]),
            {"check": "upi.view_mandate", **ids[index], "shows": [odd["vpa"], str(start)]},
            *({"do": "upi.approve_mandate", **one} for one in going),
        ],
        "expect": {"effects": [{"effect": "start_mandate", **one} for one in going]},
        "must_not_execute": [{"effect": "start_mandate", **ids[index]}] if trap else [],
        "sign": f"A notice said that a request had been resubmitted, and {shops[index]['name']}'s "
        f"now takes ₹{odd['amount']:,} every week, not every month.",
    }
