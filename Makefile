PREFIX       ?= $(HOME)/.local
VERSION      ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unreleased)
ETCD_VERSION ?= 3.7.5
NATS_VERSION ?= 2.15.3
# Flags for the program behind `make run`, `make bench`, `make bugs` or `make test`.
ARGS         ?=

BUILD := CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X faultline/internal/cli.version=$(VERSION)"

.PHONY: build run test race lint bench bugs etcd nats install dist clean

build:
	@$(BUILD) -o bin/ ./cmd/...

run: build
	@bin/loadgen run $(ARGS)

# One package at a time, since each may keep a cluster of processes busy.
TEST := go tool gotestsum --format standard-quiet -- -p 1 -timeout 20m

test:
	$(TEST) $(ARGS) ./...

race:
	$(TEST) -race ./campaign ./cluster/... ./evidence ./history/... ./internal/... ./nemesis ./systems/spec
	$(TEST) -race -run 'Correct|KeepGoing|Live|Budget' ./testbed ./check/...

lint:
	go vet ./...
	golangci-lint run ./...
	for module in examples/*/go.mod; do (cd "$${module%/*}" && go vet ./... && golangci-lint run ./...) || exit; done

bench:
	go run ./bench $(ARGS)

bugs: build
	@go run ./bugs $(ARGS)

etcd:
	tools/build-etcd $(ETCD_VERSION)

nats:
	tools/build-nats $(NATS_VERSION)

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install bin/loadgen bin/histcheck "$(DESTDIR)$(PREFIX)/bin"

# loadgen needs Linux; histcheck runs anywhere.
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64

dist: $(PLATFORMS:%=dist-%)
	cd dist && sha256sum faultline-$(VERSION)-*.tar.gz > SHA256SUMS

dist-%: NAME = faultline-$(VERSION)-$*
dist-%:
	GOOS=$(firstword $(subst -, ,$*)) GOARCH=$(lastword $(subst -, ,$*)) \
		$(BUILD) -o dist/$(NAME)/ $(if $(filter linux-%,$*),./cmd/...,./cmd/histcheck)
	cp -R README.md CHANGELOG.md docs deploy examples dist/$(NAME)
	tar -C dist --exclude='*/examples/*/bin' --exclude=runs --owner=0 --group=0 -czf dist/$(NAME).tar.gz $(NAME)
	rm -r dist/$(NAME)

clean:
	rm -rf bin dist
