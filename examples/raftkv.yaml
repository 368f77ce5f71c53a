# The built-in cluster as a spec: a start for any server that offers its HTTP API.
name: raftkv
bin: loadgen
command:
  - "{bin}"
  - raftkv
  - --name={name}
  - --dir={dir}
  - --client-addr={client_addr}
  - --peer-addr={peer_addr}
  - --peer={all}
  - --voters={member_names}
election: 150ms
operations: [get, put, cas, append, delete]
client:
  protocol: http
  dedup: true
status: true
membership:
  learners: true
  joint: true
  standby: true
