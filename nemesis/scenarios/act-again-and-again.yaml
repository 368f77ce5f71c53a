# Keeps repeating one action under load.
steps:
  - scenario: vary-load
  - {action: any, during: 1..3 elections}
