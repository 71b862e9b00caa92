TOOLS := $(CURDIR)/.tools
NODE := internal/harness/node/node_modules
export PATH := $(TOOLS)/bin:$(CURDIR)/$(NODE)/.bin:$(PATH)
export GOBIN := $(TOOLS)/bin

LINT := $(TOOLS)/bin/golangci-lint
KAFKA := $(TOOLS)/kafka/installed
GENERATORS := $(NODE) $(TOOLS)/bin/protoc-gen-go $(TOOLS)/bin/protoc-gen-go-vtproto

.PHONY: build test lint bench fuzz generate servers

build:
	go build -o adloom .

# The tests fetch the ClickHouse engine as `adloom up` does.
test: lint servers
	go test -race -vet=off -timeout 12m -parallel 3 ./...

# With -race, the linter and the tests share their compiled packages. It also does the work of go vet.
lint: $(LINT) $(NODE)
	GOFLAGS="$$(go env GOFLAGS) -race" golangci-lint run
	$(NODE)/.bin/tsc --checkJs -p $(NODE)/..

# BENCH=Ad runs only the benchmarks whose names match. BENCH_FLAGS='-profiles DIR' saves CPU profiles.
BENCH ?= .
bench: servers
	go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 1h -v ./internal/bench $(BENCH_FLAGS)

# The tests run only the fuzz targets' seeds.
fuzz:
	for package in token identity consent; do go test -run '^$$' -fuzz Fuzz -fuzztime 30s -fuzzminimizetime 1s ./internal/$$package || exit 1; done

generate: $(GENERATORS)
	cd topics && buf format -w && buf lint && buf generate && buf build -o pb/schemas.binpb
	go test ./internal/reference -update

servers: $(KAFKA) $(NODE)
	@internal/harness/install redis-server=redis-server chromium=chromium curl=curl jq=jq

$(NODE): internal/harness/node/package-lock.json
	@internal/harness/install npm=npm
	cd $(@D) && npm ci --no-audit --no-fund
	touch $@

$(KAFKA): internal/harness/kafka/pom.xml
	@internal/harness/install java=default-jre-headless mvn=maven
	rm -rf $(@D)
	mvn -q -B -f $< dependency:copy-dependencies -DoutputDirectory=$(@D)
	touch $@

$(LINT):
	go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(TOOLS)/bin/protoc-gen-go:
	go install google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12

$(TOOLS)/bin/protoc-gen-go-vtproto:
	go install github.com/planetscale/vtprotobuf/cmd/protoc-gen-go-vtproto@v0.6.0
