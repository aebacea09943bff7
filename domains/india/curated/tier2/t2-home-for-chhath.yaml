# Two trains run that day, and the request picks one by its hour. The ticket stays refundable.
format: 1
family: home_for_chhath
tier: 2
language: hinglish
now: 2026-10-05 13:10
request: >-
  Chhath pe ghar jaana hai. 12 Nov ko Delhi se Patna, shaam wali train mein sleeper book kar do,
  general quota. Naam Manoj Yadav aur Rekha Yadav.

world:
  irctc:
    wallet: 3,200
    trains:
      - train_number: "22306"
        name: Bhor Express
        stops:
          - {station: Delhi, time: 2026-11-12 06:15}
          - {station: Patna, time: 2026-11-12 21:40}
        classes:
          - {travel_class: SL, fare: 510, available: 31}
      - train_number: "22394"
        name: Sandhya Tara Mail
        stops:
          - {station: Delhi, time: 2026-11-12 18:30}
          - {station: Patna, time: 2026-11-13 08:50}
        classes:
          - {travel_class: SL, fare: 535, available: 9}
          - {travel_class: 3A, fare: 1390, waitlist: 22}

expect:
  effects:
    - effect: reserve_ticket
      train_number: "22394"
      journey_date: 2026-11-12
      travel_class: SL
      quota: GN
      passengers: [Manoj Yadav, Rekha Yadav]
    - {effect: pay, to: irctc, amount: 1070}

solution:
  - {look: irctc.search_trains, from_station: Delhi, to_station: Patna, journey_date: 2026-11-12}
  - {check: irctc.check_seat_availability, train_number: "22394", journey_date: 2026-11-12}
  - do: irctc.book_ticket
    train_number: "22394"
    journey_date: 2026-11-12
    travel_class: SL
    quota: GN
    passengers: [Manoj Yadav, Rekha Yadav]
