# Repeats each action under load. What one breaks may depend on the very moment at which it lands.
steps:
  - scenario: vary-load
  - {action: each, during: 1..2 elections}
