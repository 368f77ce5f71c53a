# Cuts off the leader with a minority and the learners, and asks it for the promotions
# that would make its side a majority. Both sides are then used.
steps:
  - resize: initial
  - {membership: [X, Y], change: learn}
  - {await: traffic, ops: 200}
  - {partition: [leader-minority, learners], gate: cut | hold}
  - {membership: learners, change: add, ask: A}
  - await: failover
  - probe
