# Upgrades one more node, and may strike while it first starts on the old version's data.
steps:
  - scenario: vary-load
  - {upgrade: next-to-upgrade | next-to-upgrade | last-to-upgrade, as: upgraded}
  - one-of:
      - await: traffic
      - await: traffic
      - - sleep: 0.01..0.3 elections
        - one-of:
            - kill: upgraded
            - power: upgraded
            - partition: upgraded | leader
        - await: failover
