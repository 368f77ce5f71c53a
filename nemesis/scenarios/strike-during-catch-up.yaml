# Crashes a follower while it works off a backlog, when it applies and stores entries as fast as it can.
steps:
  - load: all but B
  - one-of:
      - {pause: B, as: away}
      - {pause: B, as: away}
      - {partition: B, gate: hold, as: away}
      - {kill: B, as: away}
  - fill: 300..1500
  - heal: away
  - sleep: 0.05..0.4 elections
  - one-of:
      - {kill: B, for: 0s}
      - {kill: B, for: 0s}
      - {power: B, for: 0s}
