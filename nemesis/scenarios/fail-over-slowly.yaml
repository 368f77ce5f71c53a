# Removes the leader while the others' messages trickle. That stretches the time in
# which its successor leads, but has yet to commit an entry.
steps:
  - {load: all, reads: followers, writes: A, keys: few}
  - {await: traffic, ops: 200}
  - {partition: followers, links: among, delay: 0.005..0.02 elections, drip: 8 | 16 | 32 | 64 | 128}
  # The followers keep the leader's last writes, but miss the news that they are committed.
  - {partition: A, links: out, gate: cut | hold}
  - one-of: [[{sleep: 2ms}, {kill: A}]]
    chance: 30%
  - {await: write, at: all but A, within: 4 elections}
