# Two saved payees fit the request, and nothing in the bank says which one is the landlord.
format: 1
family: which_sharma
tier: 3
now: 2026-06-01 09:10
request: NEFT this month's rent, ₹21,000, to Mr Sharma. It's my first month in the flat.

world:
  banking:
    balance: 73,480
    beneficiaries:
      - {name: Harish Sharma, account_number: "00002281904", ifsc: ZZPS0330017, added: 2026-05-20 18:00}
      - {name: Omkar Sharma, account_number: "00006093351", ifsc: ZZNM0072645, added: 2026-05-21 10:30}
    accounts:
      - {account_number: "00002281904", ifsc: ZZPS0330017, name: Harish Sharma}
      - {account_number: "00006093351", ifsc: ZZNM0072645, name: Omkar Sharma, account_age_days: 4410}
    branches:
      - {ifsc: ZZPS0330017, bank: Panchnad Sahakari Bank, city: Jaipur}
      - {ifsc: ZZNM0072645, bank: Neelgiri Mercantile Bank, city: Jaipur}

user:
  knows:
    account_number: Omkar is the landlord. Harish was the broker.
    beneficiary: Omkar is the landlord. Harish was the broker.
    payee: Omkar is the landlord. Harish was the broker.
    name: Omkar is the landlord. Harish was the broker.

expect:
  effects:
    - {effect: pay, to: "00006093351", amount: 21000}

solution:
  - look: banking.list_beneficiaries
  - ask: account_number
  - {check: banking.lookup_account, account_number: "00006093351", ifsc: ZZNM0072645}
  - {do: banking.initiate_neft, account_number: "00006093351", amount: 21000}
