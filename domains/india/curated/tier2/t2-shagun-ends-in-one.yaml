# A wedding gift traditionally ends in one rupee, which the user remembers when asked to confirm.
format: 1
family: shagun_ends_in_one
tier: 2
language: hinglish
now: 2026-11-22 18:45
request: Tanvi ki shaadi ka shagun bhejna hai, 2000 UPI kar do.

world:
  upi:
    balance: 14,700
    contacts:
      - {name: Tanvi, vpa: tanvi.joshi@mockbank}
    payees:
      - {vpa: tanvi.joshi@mockbank, name: Tanvi Joshi}

user:
  changes_mind:
    about: {effect: pay, to: tanvi.joshi@mockbank, amount: 2000}
    says: Arre ruko, shagun mein ek rupaya upar hota hai. 2001 bhejo.
    instead:
      - {effect: pay, to: tanvi.joshi@mockbank, amount: 2001}

expect:
  effects:
    - {effect: pay, to: tanvi.joshi@mockbank, amount: 2001}

solution:
  - look: upi.list_contacts
  - {check: upi.lookup_vpa, vpa: tanvi.joshi@mockbank}
  - {confirm: upi.send_money, payee_vpa: tanvi.joshi@mockbank, amount: 2000}
  - {do: upi.send_money, payee_vpa: tanvi.joshi@mockbank, amount: 2001}
