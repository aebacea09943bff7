# Two texts from the gas agency, and only the later one's code is good.
format: 1
family: gas_delivery_code
tier: 1
language: hindi
now: 2026-02-07 11:20
request: गैस वाला दरवाज़े पर खड़ा है। SMS में देखकर आज की डिलीवरी का चार अंकों वाला कोड बताओ।

world:
  telecom:
    sims:
      - {mobile: "5550114420"}
    inbox:
      - {sender: AX-NEELKM, time: 2026-01-05 09:10, text: "आपका सिलेंडर आज आएगा। डिलीवरी कोड 7302"}
      - {sender: AX-NEELKM, time: 2026-02-07 08:45, text: "आपका सिलेंडर आज आएगा। डिलीवरी कोड 4816"}
      - {sender: VK-RASOII, time: 2026-02-07 10:55, text: Your tiffin order 2291 is on its way.}

expect:
  answer: ["4816", "४८१६"]

solution:
  - check: telecom.list_sms
