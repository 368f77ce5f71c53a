# Kills a majority or all, so that only what is in files survives.
steps:
  - scenario: vary-load
  - kill: all | all | all | all | all | leader-majority | follower-majority
