# As spec.yaml, but reads use VerifyLeader, which lets a deposed leader answer.
name: hashicorp-raft-verify-leader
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
election: 400ms
operations: [get, put, cas, append, delete]
client:
  protocol: program
  command: [./bin/client, "{client_addr}"]
status: true
membership:
  learners: true
  standby: true
