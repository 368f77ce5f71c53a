# Strikes in the middle of an action, or does one while a node is away.
steps:
  - scenario: vary-load
  - one-of:
      - - {action: any, wait: false, as: acting}
        - sleep: 0.001..0.2 elections
        - one-of:
            - kill: acting | acting | leader | all
            - power: acting | all
            - {partition: acting | leader, gate: cut | hold}
        - await: failover
      - - one-of:
            - partition: A | B
            - kill: A | B
        - await: failover
        - await: traffic
        - action: any
        - await: traffic
      - action: any
