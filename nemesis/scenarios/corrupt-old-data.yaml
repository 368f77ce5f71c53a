# Damages data that a node cannot rebuild from its log, and reads it back from that node.
steps:
  - load: all
  - {fill: 2400..4800, size: large, within: 5 elections}
  - sleep: 1 election
  - {corrupt: follower-minority, files: largest, as: damaged}
  - {await: serving, at: damaged, within: 1 election}
  # Many stores read through their leader. A write that the sound followers miss leaves only the damaged to succeed it.
  - {kill: followers but damaged, as: behind}
  - {await: write, at: all but behind, within: 2 elections}
  - {kill: leader but damaged, as: former}
  - heal: behind
  # A node may be too damaged to vote, and then no leader comes.
  - {await: failover, at: all but former, within: 4 elections}
  # Not earlier, since a final read may write its key again, which would repair it.
  - read-back: damaged
