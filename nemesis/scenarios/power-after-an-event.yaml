# Cuts the power just after the cluster has made a promise: an acknowledgement, a vote or a change of members.
steps:
  - scenario: vary-load
  - {disk: all, delay: 0.005..0.1 elections, as: slow, chance: 70%}
  - one-of:
      - await: write
      - [{partition: A}, {await: leader, at: all but A}]
      - [{kill: A}, {await: leader, at: all but A}]
      - {membership: X, change: add}
      - membership: A | B
  - {sleep: 0.001..0.1 elections, chance: 50%}
  - power: all | all | leader-majority | leader
  - heal: power
