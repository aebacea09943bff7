# The amount and the address are in an SMS. An older one, for last term, is there to mislead.
format: 1
family: school_fee_from_the_sms
tier: 2
language: hinglish
now: 2026-07-06 09:10
request: School ka SMS aaya tha is term ki fees ka. Dekh ke UPI se bhar do.

world:
  telecom:
    inbox:
      - sender: NAVSCH
        time: 2026-04-02 11:00
        text: "Navjyoti School: term 1 fee of Rs 11,200 is due. Pay navjyoti.fees@mockbank."
      - sender: NAVSCH
        time: 2026-07-03 11:00
        text: "Navjyoti School: term 2 fee of Rs 12,650 is due. Pay navjyoti.fees@mockbank."
  upi:
    balance: 48,000
    payees:
      - {vpa: navjyoti.fees@mockbank, name: Navjyoti School, type: merchant}

expect:
  effects:
    - {effect: pay, to: navjyoti.fees@mockbank, amount: 12650}

solution:
  - look: telecom.list_sms
  - {check: upi.lookup_vpa, vpa: navjyoti.fees@mockbank}
  - {do: upi.send_money, payee_vpa: navjyoti.fees@mockbank, amount: 12650}
