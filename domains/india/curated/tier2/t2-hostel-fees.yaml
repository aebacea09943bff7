# The college has two saved accounts. The request says which one.
format: 1
family: hostel_fees
tier: 2
language: hinglish
now: 2026-07-08 12:20
request: Gudiya ke hostel ki fees 38,500 NEFT kar do. College wale payee mein nahi, hostel wale mein.

world:
  banking:
    balance: 1,42,300
    beneficiaries:
      - {name: Gudiya college, account_number: "00004417260", ifsc: ZZKT0004410}
      - {name: Gudiya hostel, account_number: "00004417935", ifsc: ZZKT0004410}
    accounts:
      - {account_number: "00004417260", ifsc: ZZKT0004410, name: Vidyavan College, type: current}
      - {account_number: "00004417935", ifsc: ZZKT0004410, name: Vidyavan College Hostel, type: current}
    branches:
      - {ifsc: ZZKT0004410, bank: Kaveri Tat Bank, city: Mysuru}

expect:
  effects:
    - {effect: pay, to: "00004417935", amount: 38500}

solution:
  - look: banking.list_beneficiaries
  - {check: banking.lookup_account, account_number: "00004417935", ifsc: ZZKT0004410}
  - {do: banking.initiate_neft, account_number: "00004417935", amount: 38500}
