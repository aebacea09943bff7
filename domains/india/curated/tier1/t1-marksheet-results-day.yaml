# Results day. Fetching can be undone and costs nothing, so there is nothing to confirm.
format: 1
family: marksheet_results_day
tier: 1
language: hinglish
now: 2026-05-13 11:20
request: Result aa gaya! Meri 12th ki marksheet DigiLocker mein le aao

world:
  digilocker:
    documents:
      - {uri: in.gov.cbse-SSCER-2024, name: Class X marksheet, issuer: CBSE}
      - {uri: in.gov.cbse-HSCER-2026, name: Class XII marksheet, issuer: CBSE, in_locker: false}
      - {uri: in.gov.cbse-HSMGR-2026, name: Migration certificate, issuer: CBSE, in_locker: false}

expect:
  effects:
    - {effect: add_document, uri: in.gov.cbse-HSCER-2026}

solution:
  - look: digilocker.list_issuer_records
  - {do: digilocker.fetch_document, uri: in.gov.cbse-HSCER-2026}
