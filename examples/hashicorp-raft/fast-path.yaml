# As spec.yaml, but with the library's fast path for heartbeats.
name: hashicorp-raft-fast-path
bin: ./bin/server
command:
  - "{bin}"
  - --name={name}
  - --dir={dir}
  - --client={client_addr}
  - --peer={peer_addr}
  - --advertise={proxy_addr}
  - --founders={members}
  - --fast-path
election: 400ms
operations: [get, put, cas, append, delete]
client:
  protocol: program
  command: [./bin/client, "{client_addr}"]
status: true
membership:
  learners: true
  standby: true
