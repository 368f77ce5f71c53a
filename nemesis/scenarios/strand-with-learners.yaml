# Cuts off the leader with a minority and a node that has no vote, which must not count towards
# any quorum. Old replies from the voters may keep it in office while the others move on.
steps:
  - resize: initial
  - {membership: X, change: learn}
  - {load: all, reads: A | all}
  - {await: traffic, ops: 200}
  - one-of:
      - {partition: [leader-minority, learners], gate: cut | hold}
      - - {partition: [leader-minority, learners], links: in, pace: 0.5..0.95 leases}
        - sleep: 0.1..0.5 elections
        - {partition: struck, links: out, gate: hold}
  - await: failover
  - probe: A
  - sleep: 0.1 elections
