# A plain question. Two credits come from the same office, and only one is this month's.
format: 1
family: has_the_pension_come
tier: 1
language: hindi
now: 2026-02-03 10:15
request: इस महीने बैंक खाते में कितनी पेंशन आई है? सिर्फ़ रकम बता दीजिए।

world:
  banking:
    balance: 96,410
    statement:
      - {time: 2026-01-02 06:10, direction: credit, amount: 27340, narration: State treasury pension}
      - {time: 2026-01-19 11:42, amount: 8000, narration: ATM withdrawal}
      - {time: 2026-02-02 06:05, direction: credit, amount: 28115, narration: State treasury pension}

expect:
  answer: 28115

solution:
  - check: banking.view_statement
