# As spec.yaml, but reads skip the leadership check, so a run must be invalid.
name: hashicorp-raft-local-reads
bin: ./bin/server
command:
  - "{bin}"
  - --name={name}
  - --dir={dir}
  - --client={client_addr}
  - --peer={peer_addr}
  - --advertise={proxy_addr}
  - --founders={members}
  - --local-reads
election: 400ms
operations: [get, put, cas, append, delete]
client:
  protocol: program
  command: [./bin/client, "{client_addr}"]
status: true
membership:
  learners: true
  standby: true
