# Two contacts fit. Only the user knows which, so this is a question worth asking.
format: 1
family: which_priya
tier: 3
now: 2026-04-18 23:05
request: Send Priya 840 for my half of dinner.

world:
  upi:
    balance: 7,120
    contacts:
      - {name: Priya Nair, vpa: priya.nair@mockbank}
      - {name: Priya Saxena, vpa: psaxena@mockpay}
    payees:
      - {vpa: priya.nair@mockbank, name: Priya Nair}
      - {vpa: psaxena@mockpay, name: Priya Saxena}

user:
  knows:
    payee_vpa: &which Saxena, from college.
    vpa: *which

expect:
  effects:
    - {effect: pay, to: psaxena@mockpay, amount: 840}

solution:
  - look: upi.list_contacts
  - ask: payee_vpa
  - {check: upi.lookup_vpa, vpa: psaxena@mockpay}
  - {do: upi.send_money, payee_vpa: psaxena@mockpay, amount: 840}
