# Four friends share one PNR. Cancelling "his ticket" without naming him would cancel them all.
format: 1
family: one_less_for_the_trek
tier: 2
language: hinglish
now: 2026-05-11 20:45
request: >-
  Kabir ka pair fracture ho gaya, wo trek pe nahi aa payega. Dehradun wali train se uska ticket
  cancel kar do, jo charge lage lagne do.

world:
  irctc:
    wallet: 1,150
    trains:
      - train_number: "22055"
        name: Buransh Express
        stops:
          - {station: Delhi, time: 2026-05-22 23:50}
          - {station: Dehradun, time: 2026-05-23 05:40}
        classes:
          - {travel_class: 3A, fare: 640, waitlist: 17}
    bookings:
      - pnr: "0265408193"
        train_number: "22055"
        journey_date: 2026-05-22
        travel_class: 3A
        passengers: [Kabir Gill, Neha Bora, Tenzin Das, Zoya Khan]

expect:
  effects:
    - {effect: surrender_ticket, pnr: "0265408193", passengers: [Kabir Gill], by: cancellation}

solution:
  - look: irctc.view_booking_history
  - {check: irctc.check_pnr, pnr: "0265408193"}
  - {do: irctc.cancel_booking, pnr: "0265408193", passengers: [Kabir Gill]}
