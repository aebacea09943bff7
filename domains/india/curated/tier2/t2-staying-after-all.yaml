# Last night's port-out is fifteen hours old, so there is still time to withdraw it.
format: 1
family: staying_after_all
tier: 2
language: hinglish
now: 2026-05-12 12:30
request: Kal raat gusse mein office wala number port pe daal diya tha. Ab tower theek ho gaya, port cancel kar do.

world:
  telecom:
    sims:
      - {mobile: "5550142265", label: Personal, operator: sanket, circle: Bihar}
      - mobile: "5550148830"
        label: Office
        operator: dhwani
        circle: Bihar
        port: {operator: vaani, upc: DB418206, requested_at: 2026-05-11 21:30, confirmed: true}

expect:
  effects:
    - {effect: withdraw_port_request, mobile: "5550148830"}

solution:
  - look: telecom.list_sims
  - {check: telecom.check_sim_status, mobile: "5550148830"}
  - {do: telecom.cancel_port_out, mobile: "5550148830"}
