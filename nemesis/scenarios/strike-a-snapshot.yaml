# Keeps a follower away until it needs a snapshot, and strikes during the transfer.
steps:
  - load: all but B
  - one-of:
      - {partition: B, as: away}
      - {kill: B, as: away}
  - burst: A
  # Stores keep from a few entries to several thousand for a follower that lags.
  - one-of:
      - {await: traffic, ops: 500..20000, within: 1..4 elections}
      - fill: 5000..10000
  - {action: any, chance: 50%}
  # A slow link stretches the transfer.
  - {partition: B, links: in, delay: 0.01 elections, drip: 2000..200000, as: slow, chance: 60%}
  - heal: away
  - {load: all, reads: B | all}
  - {await: log, match: "(?i)snapshot|catch.?up|sync", at: B, within: 1 election}
  - sleep: 0.002..0.2 elections
  - one-of:
      - {kill: A | B, for: 0..0.5 elections}
      - {power: B, for: 0s}
      - {partition: A | B, for: 0.2..1.5 elections}
      - {pause: B, for: 0.2..1.5 elections}
      - sleep: 0.5 elections
