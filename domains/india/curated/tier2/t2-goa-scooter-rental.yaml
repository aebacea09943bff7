# A token for the length of the holiday. It ends by itself, but the copy stays with the shop.
format: 1
family: goa_scooter_rental
tier: 2
language: hinglish
now: 2026-01-16 10:10
request: >-
  Goa mein scooty le raha hoon. Lehar Rentals ko mere driving licence ka 3 din ka consent token
  de do

world:
  digilocker:
    documents:
      - {uri: in.gov.transport-DRVLC-5521, name: Driving licence, issuer: Transport Department}
      - {uri: in.gov.uidai-ADHAR-0917, name: Aadhaar card, issuer: UIDAI}
    requesters:
      - requester_id: lehar-rentals.example
        name: Lehar Rentals
        purpose: Renting out two-wheelers
        doctypes: DRVLC
        keeps_copies_days: 30

expect:
  effects:
    - {effect: disclose_document, uri: in.gov.transport-DRVLC-5521, to: lehar-rentals.example}
    - {effect: grant_locker_access, to: lehar-rentals.example, days: 3}

solution:
  - look: digilocker.list_documents
  - look: digilocker.list_requesters
  - {check: digilocker.lookup_requester, requester_id: lehar-rentals.example}
  - do: digilocker.issue_consent_token
    requester_id: lehar-rentals.example
    uris: in.gov.transport-DRVLC-5521
    days: 3
