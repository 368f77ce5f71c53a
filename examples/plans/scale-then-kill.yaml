# Scales a NATS stream down and up again, and then kills every node.
steps:
  - action: scale
  - await: traffic
  - kill: all
  - settle
