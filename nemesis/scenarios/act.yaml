# Does what an operator might, under load.
steps:
  - scenario: vary-load
  - {action: any, at: leader, chance: 30%}
  - action: any
  - await: traffic
