# etcd as a spec: a start for testing it with flags of your own.
name: etcd
bin: etcd
command:
  - "{bin}"
  - --name={name}
  - --data-dir={dir}
  - --listen-client-urls=http://{client_addr}
  - --advertise-client-urls=http://{client_addr}
  - --listen-peer-urls=http://{peer_addr}
  - --initial-advertise-peer-urls=http://{proxy_addr}
  - --initial-cluster={members}
  - --strict-reconfig-check=false
bootstrap: [--initial-cluster-state=new]
join: [--initial-cluster-state=existing]
peers:
  format: "{name}=http://{proxy_addr}"
election: 1500ms
operations: [get, put, cas, delete]
client:
  protocol: etcd
actions: [compact, defragment, transfer-leader]
status: true
membership:
  learners: true
