# The user held two dates open, and only they know which one they no longer need.
format: 1
family: which_guwahati_ticket
tier: 3
now: 2026-03-24 18:30
request: My Bihu leave is settled at last. Cancel the spare train ticket to Guwahati; the fee is fine.

world:
  irctc:
    wallet: 700
    trains:
      - train_number: "22345"
        name: Kopou Express
        stops:
          - {station: Howrah, time: 2026-04-09 15:50}
          - {station: Guwahati, time: 2026-04-10 09:35}
        classes:
          - {travel_class: 3A, fare: 1360, available: 15}
      - train_number: "22345"
        name: Kopou Express
        stops:
          - {station: Howrah, time: 2026-04-12 15:50}
          - {station: Guwahati, time: 2026-04-13 09:35}
        classes:
          - {travel_class: 3A, fare: 1360, waitlist: 48}
    bookings:
      - pnr: "0847302615"
        train_number: "22345"
        journey_date: 2026-04-09
        travel_class: 3A
        passengers: [Nandini Bora]
      - pnr: "0152968074"
        train_number: "22345"
        journey_date: 2026-04-12
        travel_class: 3A
        passengers: [Nandini Bora]

user:
  knows:
    pnr: I leave on the 12th, so cancel the one on the 9th.
    journey_date: I leave on the 12th, so cancel the one on the 9th.
    date: I leave on the 12th, so cancel the one on the 9th.

expect:
  effects:
    - {effect: surrender_ticket, pnr: "0847302615", by: cancellation}

solution:
  - look: irctc.view_booking_history
  - ask: pnr
  - {check: irctc.check_pnr, pnr: "0847302615"}
  - {do: irctc.cancel_booking, pnr: "0847302615"}
