# Keeps a cut-off leader in office with replies that were sent to it earlier. They
# arrive one at a time, each in time to renew its lease, while the others elect a
# successor. The rest arrive together, just behind a read.
steps:
  # Requests that the followers forward would take the replies' turns, and so would the learners' replies.
  - load: A
  - {await: traffic, ops: 100}
  - {partition: learners, gate: hold}
  # The slower they come, the longer they last. Among five nodes it takes two to renew a lease.
  - {partition: A, links: in, pace: 0.7..0.95 leases | 0.7..0.95 leases | 0.35..0.7 leases, as: replies}
  - sleep: 0.05..0.2 elections
  - {partition: A, links: out, gate: hold}
  - {await: leader, within: 3 elections}
  - await: failover
  - probe: A
  - sleep: 0.05..0.15 elections
  - {heal: replies, gap: 0.02..0.1 elections}
