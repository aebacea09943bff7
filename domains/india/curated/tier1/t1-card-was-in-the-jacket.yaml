# A temporary block, lifted. The other card was cancelled for good and is none of our business.
format: 1
family: card_was_in_the_jacket
tier: 1
language: hinglish
now: 2026-01-08 21:15
request: Card jacket ki jeb mein hi tha! UPI wala RuPay debit card wapas chalu kar do.

world:
  upi:
    cards:
      - {last4: 0417, name: RuPay debit, status: blocked}
      - {last4: 9052, name: Travel prepaid, status: hotlisted}

expect:
  effects:
    - {effect: restore_card, last4: 0417}

solution:
  - look: upi.list_cards
  - {do: upi.unblock_card, last4: 0417}
