# Repeats each action under load. What one breaks may depend on the very moment at which it lands.
# The time is not in elections, since this opens a round, also where those are slow.
steps:
  - scenario: vary-load
  - {action: each, during: 1s}
