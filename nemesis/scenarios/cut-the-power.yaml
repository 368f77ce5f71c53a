# Cuts the power of all nodes or a majority, and sometimes of one node before that.
# Stalling the syncs first makes sure that what is acknowledged in that moment is lost.
steps:
  - scenario: vary-load
  - one-of:
      - - one-of:
            - power: A | B | B
            - [{disk: A | B | B}, {sleep: 0.02..0.15 elections}, {power: struck}, {heal: disk}]
        - await: failover
        - await: traffic
        - heal
    chance: 25%
  - one-of:
      - power: &most all | all | all | all | all | all | leader-majority | follower-majority
      - &stalled [{disk: *most}, {sleep: 0.02..0.15 elections}, {power: struck}, {heal: disk}]
      - *stalled
