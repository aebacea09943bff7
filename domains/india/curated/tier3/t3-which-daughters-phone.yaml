# Both daughters have a SIM on the account, and only their father knows whose phone is lost.
format: 1
family: which_daughters_phone
tier: 3
language: hinglish
now: 2026-10-20 21:05
request: Beti ka phone mele mein gum ho gaya. Uska SIM abhi ke liye suspend kar do.

world:
  telecom:
    sims:
      - {mobile: "5550190141", label: Mera}
      - {mobile: "5550194478", label: Tanvi beti}
      - {mobile: "5550197723", label: Gauri beti}

user:
  knows:
    mobile: &reply Chhoti wali ka, Gauri ka.
    mobile_number: *reply
    number: *reply
    sim: *reply
    label: *reply

expect:
  effects:
    - {effect: suspend_number, mobile: "5550197723"}

solution:
  - look: telecom.list_sims
  - ask: mobile
  - {do: telecom.suspend_sim, mobile: "5550197723"}
