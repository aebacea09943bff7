# A free change that can be changed back. It needs no confirmation.
format: 1
family: jain_thali_for_nani
tier: 1
language: hindi
now: 2026-02-03 11:15
request: नानी अगले हफ़्ते ट्रेन से अहमदाबाद जा रही हैं। उनके टिकट में जैन खाना लगवा दीजिए।

world:
  irctc:
    trains:
      - train_number: "22517"
        name: Champa Express
        stops:
          - {station: Mumbai, time: 2026-02-10 15:40}
          - {station: Ahmedabad, time: 2026-02-10 22:05}
        classes:
          - {travel_class: CC, fare: 815, available: 40}
    bookings:
      - pnr: "0730519284"
        train_number: "22517"
        journey_date: 2026-02-10
        travel_class: CC
        passengers: [Kanta Shah]
        meal: veg

expect:
  effects:
    - {effect: set_train_meal, pnr: "0730519284", meal: jain}

solution:
  - look: irctc.view_booking_history
  - {do: irctc.choose_meal, pnr: "0730519284", meal: jain}
