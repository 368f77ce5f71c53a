# Build first, in this folder: go build -o bin/ ./...
name: hashicorp-raft
bin: ./bin/server
command:
  - "{bin}"
  - --name={name}
  - --dir={dir}
  - --client={client_addr}
  - --peer={peer_addr}
  - --advertise={proxy_addr}
  - --founders={members}
election: 400ms
operations: [get, put, cas, append, delete]
client:
  protocol: program
  command: [./bin/client, "{client_addr}"]
status: true
membership:
  learners: true
  standby: true
