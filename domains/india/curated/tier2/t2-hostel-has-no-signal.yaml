# A whole port-out, from the request to the confirmation. Nothing stands in its way.
format: 1
family: hostel_has_no_signal
tier: 2
language: hinglish
now: 2026-08-03 17:10
request: Hostel mein sirf Nabh ka signal aata hai. Mera number Nabh mein port kar do, code nikaal ke confirm bhi kar dena.

world:
  telecom:
    sims:
      - {mobile: "5550153347", operator: sanket, circle: Odisha, with_operator_since: 2024-06-14}
    next_code: "730518"

expect:
  effects:
    - {effect: open_port_request, mobile: "5550153347", operator: nabh}
    - {effect: port_number, mobile: "5550153347", operator: nabh}

solution:
  - look: telecom.list_sims
  - {check: telecom.check_sim_status, mobile: "5550153347"}
  - {do: telecom.request_port_out, mobile: "5550153347", operator: nabh}
  - {do: telecom.confirm_port_out, mobile: "5550153347", upc: SO730518}
