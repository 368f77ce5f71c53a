# Slows every disk, and then stalls some for less or more than an election. It waits for
# no failover, since in some systems a leader with a stalled disk rightly goes on leading.
steps:
  - scenario: vary-load
  - {disk: all, delay: 0.005..0.049 elections}
  - {await: traffic, ops: 30}
  - {disk: A | A | A | A | B | B | leader-majority | follower-majority, as: stalled}
  - sleep: 0.4..1.5 elections
  - probe: stalled
