# As verify-leader.yaml, with the library's default timeouts.
name: hashicorp-raft-verify-leader-slow
bin: ./bin/server
command:
  - "{bin}"
  - --name={name}
  - --dir={dir}
  - --client={client_addr}
  - --peer={peer_addr}
  - --advertise={proxy_addr}
  - --founders={members}
  - --verify-reads
  - --default-timeouts
election: 2s
operations: [get, put, cas, append, delete]
client:
  protocol: program
  command: [./bin/client, "{client_addr}"]
status: true
membership:
  learners: true
  standby: true
