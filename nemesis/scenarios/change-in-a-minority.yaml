# Cuts off the leader with a minority, and asks it to remove a node of the other side. Both sides
# are then used. A removed node may lose its data, so only one change is left in doubt.
steps:
  - resize: initial
  - {await: traffic, ops: 200}
  - {partition: leader-minority, gate: cut | hold}
  - {membership: B, ask: A}
  - await: failover
  - probe
