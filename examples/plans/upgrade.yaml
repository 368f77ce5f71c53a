# A rolling upgrade of three nodes, with failovers while the versions are mixed:
#   loadgen run --system etcd --bin etcd-3.6.18 --upgrade-to etcd-3.7.5 --plan upgrade.yaml
# Each pass upgrades one more node: the followers first, and then the leader.
steps:
  - sleep: 2s
  - upgrade: next-to-upgrade
  - await: whole
  - partition: leader
  - await: failover
  - heal
  - await: whole
  - kill: leader
  - await: failover
