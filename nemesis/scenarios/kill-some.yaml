# Kills the leader or a minority, and lets the rest move on.
steps:
  - scenario: vary-load
  - kill: A | A | A | leader-minority | follower-minority | follower-minority
  - await: failover
  - await: traffic
