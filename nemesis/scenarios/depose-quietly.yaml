# Has the leader replaced without its knowing. It then gets the replies that were
# sent to it as leader, before any news of its successor.
steps:
  - {load: all, reads: followers | followers | followers | followers | all}
  - {await: traffic, ops: 200}
  # Queue the leader's messages and release them at once, so that a reply to each is waiting on the held inbound links.
  - {partition: A, links: out, gate: hold, as: requests}
  - sleep: 10ms
  - {partition: A, links: in, gate: hold, as: replies}
  - heal: requests
  - sleep: 5ms
  - {partition: A, links: out, gate: hold}
  - {pause: A, chance: 85%}
  - await: failover
  - probe: A
  - heal: pause
  - sleep: 0.05..0.15 elections
  # The successor's link opens last, since its messages would depose the old leader.
  - {heal: replies, gap: 0.05..0.15 elections}
