# As promote-in-a-minority, but in one joint change that also removes two nodes of the other side.
steps:
  - resize: initial
  - {membership: [X, Y], change: learn}
  - {await: traffic, ops: 200}
  - {partition: [leader-minority, learners], gate: cut | hold}
  - {membership: learners, change: add, replacing: [B, C], ask: A}
  - await: failover
  - probe
