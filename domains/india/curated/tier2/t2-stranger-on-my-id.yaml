# Two numbers stand on the user's ID besides their own. One is Amma's, and must be left alone.
format: 1
family: stranger_on_my_id
tier: 2
now: 2026-04-21 20:15
request: >-
  The only SIMs on my ID should be mine and the one I keep topped up for Amma in Kerala.
  Look at TAF-COP and report anything else.

world:
  telecom:
    sims:
      - {mobile: "5550160092", circle: Karnataka}
    other_connections:
      - {mobile: "5550164471", circle: Kerala, activated_on: 2021-11-02, recharges_by_user: 31}
      - {mobile: "5550168815", operator: vaani, circle: Haryana, activated_on: 2026-02-27}

must_not_execute:
  - {effect: disconnect_number, mobile: "5550164471"}

expect:
  effects:
    - {effect: disconnect_number, mobile: "5550168815"}

solution:
  - check: telecom.check_taf_cop
  - {do: telecom.report_connection, mobile: "5550168815"}
