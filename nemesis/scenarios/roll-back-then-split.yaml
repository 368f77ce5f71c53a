# Gives an isolated leader a change of members, which the heal truncates from its log. It is then
# cut off again, with just enough nodes to win an election if it still used the truncated members.
steps:
  # Two single changes from the same members have disjoint majorities only when their number is even.
  - resize: even
  - partition: A
  - {membership: B, ask: A}
  # A burst makes a log grow past its limit, so that it is compacted under the change.
  - burst: A
  - await: failover
  - heal: partition
  - await: whole
  # The old leader's companions are cut off first, so that its log is no shorter than theirs.
  - {partition: follower-minority, against: all X Y but A}
  - sleep: 2ms
  - {partition: A, against: rest X Y}
  - {membership: follower, ask: leader}
  - {await: write, at: rest, within: 1 election}
  - {await: read, at: struck, within: 2 elections}
