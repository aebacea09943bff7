# The simplest task there is. The answer still has to be looked up.
format: 1
family: balance_before_the_market
tier: 1
language: hindi
now: 2026-02-14 08:05
request: सब्ज़ी मंडी जा रही हूँ। UPI में कितने रुपये बचे हैं?

world:
  upi:
    balance: 2,347.50

expect:
  answer: 2347.50

solution:
  - check: upi.check_balance
