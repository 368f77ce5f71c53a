# Lets a deposed leader back in while its successor is away, so that it is the first to answer the requests that both have.
steps:
  - load: all
  - one-of:
      - {pause: A, as: deposed}
      - {partition: A, gate: hold, as: deposed}
  - load: all but A
  - await: failover
  - await: traffic
  - one-of:
      - {pause: leader but A, as: successor}
      - {partition: leader but A, gate: hold, as: successor}
  - sleep: 0.005..0.03 elections
  - heal: deposed
  - sleep: 0.01..0.05 elections
  - heal
  - await: traffic
