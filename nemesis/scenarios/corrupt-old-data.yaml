# Damages data that a node cannot rebuild from its log, and reads it back from that node.
# Many stores read through their leader, so the node gets two chances to become that.
# It may be too damaged to vote, and then no leader comes, so those waits are short.
steps:
  - load: all
  - {fill: 2400..4800, size: large, within: 5 elections}
  - sleep: 1 election
  - {corrupt: follower-minority, files: largest, as: damaged}
  - {await: serving, at: damaged, within: 1 election}
  - read-back: damaged
  - {kill: leader but damaged, as: first}
  - {await: failover, at: all but first, within: 3 elections}
  - read-back: damaged
  - heal: first
  - {await: serving, at: first, within: 3 elections}
  - {kill: leader but damaged, as: second}
  - {await: failover, at: all but second, within: 3 elections}
  - read-back: damaged
