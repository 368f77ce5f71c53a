# Freezes the leader or a follower until the others have moved on. A leader is then
# replaced in what it takes for no time at all, so it still trusts any lease that it held.
steps:
  - scenario: vary-load
  - {clock: A | A | A | B, set: frozen}
  - await: failover
  - await: traffic
  - probe
  - heal: clock
  - sleep: 0.1..0.5 elections
