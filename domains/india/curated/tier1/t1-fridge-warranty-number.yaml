# A plain question, whose answer is inside an upload.
format: 1
family: fridge_warranty_number
tier: 1
now: 2026-04-22 15:05
request: >-
  The fridge has died and the repair desk wants the warranty number. I put the card in
  DigiLocker. What's the number?

world:
  digilocker:
    documents:
      - uri: local-OTHER-3310
        name: Fridge warranty
        text: Himkund 260 L. Warranty number HK48213. Compressor covered for ten years.
      - uri: local-OTHER-3377
        name: Mixer warranty
        text: Chakki 750 W. Warranty number CK90544.

expect:
  answer: HK48213

solution:
  - look: digilocker.list_documents
  - {check: digilocker.view_document, uri: local-OTHER-3310}
