# Replaces founders, and then restarts a majority of the founders apart from the rest.
# They elect a leader only if they have forgotten the change.
steps:
  - resize: initial
  - {membership: newcomers, change: add, replacing: founders}
  - burst: leader
  - {await: traffic, ops: 500}
  - partition: founder-majority
  - {kill: struck, for: 0s}
  - await: failover
  - {await: read, at: struck, within: 2 elections}
