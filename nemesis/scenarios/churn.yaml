# Changes the members of a healthy cluster.
steps:
  - resize: initial
  - scenario: vary-load
  - one-of:
      - {membership: X, change: add}
      - membership: B
      - membership: A
      - {membership: X, change: add, replacing: A | B | C}
      - {membership: [X, Y], change: add, replacing: "A, B | B, A | B, C"}
  - await: traffic
