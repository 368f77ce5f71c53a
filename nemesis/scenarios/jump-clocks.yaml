# Has the leader's wall clock jump, or a follower's, or the leader's and the followers' by different amounts.
steps:
  - scenario: vary-load
  - one-of:
      - clock: A
      - clock: B
      - [{clock: A}, {clock: followers}, {clock: B}]
  - sleep: 0.5..1.5 elections
  - await: traffic
