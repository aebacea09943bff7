# The "stolen" phone was in the sofa all along. Two SIMs are suspended; only one is wanted back.
format: 1
family: phone_in_the_sofa
tier: 2
language: hinglish
now: 2026-01-18 19:45
request: Arre phone chori nahi hua tha, sofe ke andar mila! Dukaan wala SIM wapas chalu kar do.

world:
  telecom:
    sims:
      - {mobile: "5550131208", label: Ghar, operator: vaani}
      - {mobile: "5550139954", label: Dukaan, operator: nabh, status: suspended, balance: 212}
      - {mobile: "5550136617", label: Purana tablet, operator: nabh, status: suspended}

expect:
  effects:
    - {effect: resume_number, mobile: "5550139954"}

solution:
  - look: telecom.list_sims
  - {do: telecom.suspend_sim, mobile: "5550139954", suspended: false}
