# Two writes with two labels: a matured deposit closes at no loss, and an ordinary one can be undone.
format: 1
family: roll_the_deposit_over
tier: 2
language: hinglish
now: 2026-04-06 11:00
request: >-
  Jo FD mature ho chuki hai use band karo, aur sirf uske mooldhan ki 2 saal ki normal FD bana do.
  Byaaj savings mein hi rehne dena.

world:
  banking:
    balance: 12,640
    deposits:
      - {deposit_id: FD20418833, amount: 150000, rate: 7.1, opened: 2024-11-12, matures: 2027-11-12}
      - {deposit_id: FD20377051, amount: 80000, rate: 6.8, opened: 2025-04-02, matures: 2026-04-02}

expect:
  effects:
    - {effect: pay_out_deposit, deposit_id: FD20377051}
    - {effect: book_deposit, amount: 80000, years: 2, scheme: ordinary}

solution:
  - check: banking.check_account_balance
  - {do: banking.close_deposit, deposit_id: FD20377051}
  - {do: banking.open_deposit, amount: 80000, years: 2, scheme: ordinary}
