# Isolates the leader for 10 s every 30 s.
steps:
  - partition: leader
  - sleep: 10s
  - heal
  - sleep: 20s
