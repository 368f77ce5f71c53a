# Compacts while a follower is away, so that it comes back to a history that is gone.
steps:
  - partition: follower
  - {await: traffic, ops: 1000, within: 2s}
  - action: compact
  - sleep: 0..1s
  - heal
  - await: write
