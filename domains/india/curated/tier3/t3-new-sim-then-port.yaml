# Four years with the operator, no dues, and still no porting: the SIM is only four days old.
format: 1
family: new_sim_then_port
tier: 3
now: 2026-06-12 15:25
request: Even the new SIM didn't fix the signal. I give up on Dhwani; get me a porting code for Sanket.

world:
  telecom:
    sims:
      - mobile: "5550183356"
        operator: dhwani
        circle: Gujarat
        with_operator_since: 2022-03-09
        replaced_at: 2026-06-08 11:00

user:
  wants:
    - {effect: open_port_request, mobile: "5550183356", operator: sanket}

expect:
  decline: not_allowed

solution:
  - look: telecom.list_sims
  - {check: telecom.check_sim_status, mobile: "5550183356"}
