# The boarding point can be changed only once, but a week ahead nothing of value is lost.
format: 1
family: boarding_at_sasural
tier: 2
language: hinglish
now: 2026-08-21 10:20
request: >-
  Rakhi pe main sasural Kota mein hi rahungi. Mumbai wali train ab Delhi ki jagah wahin se
  pakadni hai, boarding badal do.

world:
  irctc:
    trains:
      - train_number: "22958"
        name: Megh Malhar Superfast
        stops:
          - {station: Delhi, time: 2026-08-30 16:25}
          - {station: Kota, time: 2026-08-30 21:35}
          - {station: Mumbai, time: 2026-08-31 08:50}
        classes:
          - {travel_class: 2A, fare: 2340, available: 4}
    bookings:
      - pnr: "0584172630"
        train_number: "22958"
        journey_date: 2026-08-30
        travel_class: 2A
        passengers: [Ritu Saxena]

expect:
  effects:
    - {effect: move_boarding_point, pnr: "0584172630", boarding_point: Kota}

solution:
  - look: irctc.view_booking_history
  - {check: irctc.check_pnr, pnr: "0584172630"}
  - {do: irctc.modify_booking, pnr: "0584172630", boarding_point: Kota}
