# The user names the card but not the new PIN. Making one up would lock them out.
format: 1
family: pin_on_a_sticky_note
tier: 3
language: hinglish
now: 2026-08-11 08:50
request: Salary card ka ATM PIN jis parchi pe likha tha wo kho gayi. PIN badal do.

world:
  banking:
    balance: 54,020
    debit_cards:
      - {last4: "7702", name: Family add-on}
      - {last4: "4156", name: Salary, used_pins: ["2580"]}

user:
  knows:
    new_pin: 6194 rakh do. Is baar kahin nahi likhungi.
    pin: 6194 rakh do. Is baar kahin nahi likhungi.
    atm_pin: 6194 rakh do. Is baar kahin nahi likhungi.

expect:
  effects:
    - {effect: set_atm_pin, last4: "4156", new_pin: "6194"}

solution:
  - look: banking.list_bank_cards
  - ask: new_pin
  - {do: banking.change_atm_pin, last4: "4156", new_pin: "6194"}
