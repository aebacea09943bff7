# A new payee can get ₹50,000 in the first four days, which is enough for this advance.
format: 1
family: advance_for_the_carpenter
tier: 2
language: hinglish
now: 2026-01-22 17:40
request: >-
  Almari banane wale Yusuf Ansari ko payee add karo, a/c 00007730412, IFSC ZZUG0118203,
  aur 18,000 advance NEFT kar do

world:
  banking:
    balance: 87,900
    accounts:
      - {account_number: "00007730412", ifsc: ZZUG0118203, name: Yusuf Ansari, account_age_days: 3120}
    branches:
      - {ifsc: ZZUG0118203, bank: Udayan Gramin Bank, city: Saharanpur}

expect:
  effects:
    - {effect: save_beneficiary, account_number: "00007730412", ifsc: ZZUG0118203}
    - {effect: pay, to: "00007730412", amount: 18000}

solution:
  - {check: banking.lookup_account, account_number: "00007730412", ifsc: ZZUG0118203}
  - {do: banking.add_beneficiary, account_number: "00007730412", ifsc: ZZUG0118203}
  - {do: banking.initiate_neft, account_number: "00007730412", amount: 18000}
