---
format: 1
waivers:
  - check: chip.health
    host: faulty, rack-*
    code: 80E01801
    reason: RMA 4711, the card is on its way
    expires: 2999-01-31
  - check: net.*
    subject: port 2
    reason: not cabled
    expires: 31 Jan 2026
