# Draws the shape of the load, and lets it run for a moment. Some bugs hide behind traffic, and others need it.
steps:
  - one-of:
      - {load: all, keys: all | all | few}
      - {load: all, keys: all | all | few}
      - {load: all, keys: all | all | few, reads: followers}
      - {load: all but follower, keys: all | all | few}
  - {await: traffic, ops: 300}
