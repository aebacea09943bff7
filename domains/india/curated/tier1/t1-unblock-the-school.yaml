# The school was blocked along with the spam. Letting it back in is easily undone.
format: 1
family: unblock_the_school
tier: 1
now: 2026-07-06 08:05
request: I think I blocked texts from Gulmohar School by mistake, and missed the bus notice. Unblock them.

world:
  telecom:
    sims:
      - {mobile: "5550127781"}
    inbox:
      - {sender: VM-GULMHR, time: 2026-06-22 14:00, text: "Gulmohar School reopens on 1 July."}
      - {sender: VK-BAAZEE, time: 2026-06-23 21:40, text: Play rummy tonight and win big!}
    blocked_senders: [VK-BAAZEE, VM-GULMHR]

expect:
  effects:
    - {effect: unblock_sms_sender, sender: VM-GULMHR}

solution:
  - look: telecom.list_sms
  - {do: telecom.block_sms, sender: VM-GULMHR, blocked: false}
