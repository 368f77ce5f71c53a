# Lets requests take effect, and resets their connections before the replies are out.
# A client that tries again must not have its write applied twice, or report it as refused.
steps:
  - scenario: vary-load
  - {disconnect: A | B, hold-replies: true}
  - sleep: 0.02..0.1 elections
  - {disconnect: struck, for: 0.02..0.1 elections}
