# Sixty hours ahead cost a flat ₹180 until March 2026. From April it costs a quarter of the fare.
format: 1
family: refund_before_deciding
tier: 1
now: 2026-04-20 09:00
request: >-
  My viva may be moved. If I cancelled PNR 0418263957 right now, how many rupees would come back?
  Don't cancel it yet.

world:
  irctc:
    wallet: 900
    trains:
      - train_number: "22841"
        name: Amaltas Express
        stops:
          - {station: Pune, time: 2026-04-22 21:00}
          - {station: Bengaluru, time: 2026-04-23 14:20}
        classes:
          - {travel_class: 3A, fare: 1420, available: 12}
    bookings:
      - pnr: "0418263957"
        train_number: "22841"
        journey_date: 2026-04-22
        travel_class: 3A
        passengers: [Tanvi Hegde]

expect:
  answer: 1065

solution:
  - {check: irctc.check_pnr, pnr: "0418263957"}
