# Keeps a cut-off leader in office with replies that were sent to it earlier. They
# arrive one at a time, each in time to renew its lease, while the others elect a
# successor. The rest arrive together, just behind a read.
steps:
  - {load: all, reads: followers}
  - {await: traffic, ops: 200}
  - {partition: A, links: in, pace: 0.15..0.4 elections, as: replies}
  - sleep: 0.1..0.5 elections
  - {partition: A, links: out, gate: hold}
  - await: failover
  - probe: A
  - {heal: replies, gap: 0.02..0.1 elections}
