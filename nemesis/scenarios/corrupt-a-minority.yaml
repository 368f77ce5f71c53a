# Has the clients read from the nodes that start all the same, and may give those a chance to lead.
steps:
  - scenario: vary-load
  # With as many nodes down as can be, a write proves that all others have it.
  - {corrupt: leader-minority | follower-minority | follower-minority, as: damaged}
  - {await: serving, at: damaged, within: 1 election}
  - {load: all, reads: damaged}
  - {await: traffic, ops: 500}
  - one-of: [[{kill: leader, as: killed}, {await: failover, at: all but killed}, {await: traffic, ops: 300}]]
    chance: 30%
