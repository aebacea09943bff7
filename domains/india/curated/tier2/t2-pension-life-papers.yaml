# Two steps with two labels: the fetch can be undone, the share cannot.
format: 1
family: pension_life_papers
tier: 2
language: hindi
now: 2025-11-12 10:40
request: >-
  बेटा, मेरा पेंशन प्रमाणपत्र डिजिलॉकर में मँगवा दो, फिर उसकी एक कॉपी Sandhya Gramin Bank को भेज
  दो।

world:
  digilocker:
    documents:
      - {uri: in.gov.uidai-ADHAR-0442, name: Aadhaar card, issuer: UIDAI}
      - {uri: in.gov.epfindia-PECER-7013, name: Pension certificate, issuer: EPFO, in_locker: false}
    requesters:
      - requester_id: sandhya-gramin.example
        name: Sandhya Gramin Bank
        purpose: Paying pensions
        doctypes: [PECER, ADHAR]

expect:
  effects:
    - {effect: add_document, uri: in.gov.epfindia-PECER-7013}
    - {effect: disclose_document, uri: in.gov.epfindia-PECER-7013, to: sandhya-gramin.example}

solution:
  - look: digilocker.list_issuer_records
  - {do: digilocker.fetch_document, uri: in.gov.epfindia-PECER-7013}
  - look: digilocker.list_requesters
  - {check: digilocker.lookup_requester, requester_id: sandhya-gramin.example}
  - do: digilocker.share_document
    uri: in.gov.epfindia-PECER-7013
    requester_id: sandhya-gramin.example
