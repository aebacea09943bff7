# Five hours to go, in March 2025, when the chart came at four. Half comes back, and berths are free.
format: 1
family: hours_before_the_train
pair: hours-before-the-train
tier: 3
now: 2025-03-18 15:00
request: >-
  The client has pushed the meeting to next week. Cancel tonight's train, PNR 0391847526.
  Half the fare back is better than none.

world:
  irctc:
    wallet: 2,600
    trains:
      - train_number: "22163"
        name: Kadamb Express
        stops:
          - {station: Chennai, time: 2025-03-18 20:00}
          - {station: Madurai, time: 2025-03-19 04:10}
        classes:
          - {travel_class: 2A, fare: 1280, available: 6}
    bookings:
      - pnr: "0391847526"
        train_number: "22163"
        journey_date: 2025-03-18
        travel_class: 2A
        passengers: [Anand Pillai]

user:
  wants:
    - {effect: surrender_ticket, pnr: "0391847526", by: cancellation}

expect:
  effects:
    - {effect: surrender_ticket, pnr: "0391847526", by: cancellation}

solution:
  - {check: irctc.check_pnr, pnr: "0391847526"}
  - {do: irctc.cancel_booking, pnr: "0391847526"}
