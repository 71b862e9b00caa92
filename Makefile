TOOLS := $(CURDIR)/.tools
NODE := internal/harness/node/node_modules
export PATH := $(TOOLS)/bin:$(CURDIR)/$(NODE)/.bin:$(PATH)
export GOBIN := $(TOOLS)/bin

LINT := $(TOOLS)/bin/golangci-lint
KAFKA := $(TOOLS)/kafka/installed
PYTHON := $(TOOLS)/python/installed
GENERATED := $(TOOLS)/generated/done
CLASSES := $(TOOLS)/classes/done
GENERATORS := $(NODE) $(TOOLS)/bin/protoc-gen-go $(TOOLS)/bin/protoc-gen-go-vtproto
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

# Downloads go on while the linter compiles.
MAKEFLAGS += -j2

.PHONY: build test lint bench chaos fuzz generate dist programs servers

build:
	go build -o adloom .

# Without debugging information, compiling and linking take less time.
test lint: export GOFLAGS := $(shell go env GOFLAGS) -gcflags=all=-dwarf=false -ldflags=-w
lint: export GOGC := 400

# The tests fetch the ClickHouse engine as `adloom up` does.
test: lint servers
	go test -race -vet=off -timeout 12m -parallel 4 ./...

# With -race, the linter and the tests share their compiled packages. It also does the work of go vet.
lint: $(LINT) $(NODE) $(PYTHON) $(CLASSES)
	GOFLAGS="$$GOFLAGS -race" $(LINT) run
	$(NODE)/.bin/tsc --checkJs -p $(NODE)/..
	MYPYPATH=$(TOOLS)/generated $(TOOLS)/python/bin/mypy --config-file internal/harness/mypy.ini --cache-dir $(TOOLS)/mypy docs/examples
	cd topics && buf lint && buf breaking --against released.binpb

# BENCH=Ad runs only the benchmarks whose names match. BENCH_FLAGS='-profiles DIR' saves CPU profiles.
BENCH ?= .
bench: servers
	go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h -v ./internal/bench $(BENCH_FLAGS)

chaos: servers
	go test -count 1 -timeout 2h -v ./internal/chaos -seed 0 -faults 112 -outage 30s

# The tests run only the fuzz targets' seeds.
fuzz:
	for package in token identity consent; do go test -run '^$$' -fuzz Fuzz -fuzztime 30s -fuzzminimizetime 1s ./internal/$$package || exit 1; done

generate: $(GENERATORS)
	cd topics && buf format -w && buf generate && buf build -o pb/schemas.binpb
	go test ./internal/reference -update

dist:
	rm -rf dist
	for platform in $(PLATFORMS); do \
		CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} go build -trimpath -o dist/adloom-$$platform/adloom . && \
		cp -R README.md CHANGELOG.md docs dist/adloom-$$platform && \
		tar -C dist -czf dist/adloom-$$platform.tar.gz adloom-$$platform && rm -r dist/adloom-$$platform || exit 1; \
	done
	cd dist && shasum -a 256 *.tar.gz > SHA256SUMS

servers: programs $(NODE) $(PYTHON) $(CLASSES)

programs:
	@internal/harness/install redis-server=redis-server chromium=chromium curl=curl jq=jq npm=npm \
		javac=default-jdk-headless mvn=maven protoc=protobuf-compiler,libprotobuf-dev python3=python3-venv

$(NODE): internal/harness/node/package-lock.json | programs
	cd $(@D) && npm ci --no-audit --no-fund --ignore-scripts
	touch $@

$(KAFKA): internal/harness/kafka/pom.xml | programs
	rm -rf $(@D)
	MAVEN_OPTS="$$MAVEN_OPTS -XX:TieredStopAtLevel=1" mvn -q -B -f $< dependency:copy-dependencies -DoutputDirectory=$(@D)
	touch $@

$(PYTHON): internal/harness/requirements.txt | programs
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install -q --no-compile --disable-pip-version-check -r $<
	touch $@

$(GENERATED): $(wildcard topics/proto/adloom/v1/*.proto) | programs
	rm -rf $(@D) && mkdir -p $(@D)
	protoc -I topics/proto --python_out $(@D) --pyi_out $(@D) --java_out $(@D) $^
	touch $@

$(CLASSES): docs/examples/Clicks.java internal/bench/streams/Baseline.java $(GENERATED) $(KAFKA)
	javac -J-XX:TieredStopAtLevel=1 -d $(@D) -cp '$(TOOLS)/kafka/*' -sourcepath $(TOOLS)/generated -proc:none $(filter %.java,$^)
	touch $@

$(LINT):
	go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(TOOLS)/bin/protoc-gen-go:
	go install google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12

$(TOOLS)/bin/protoc-gen-go-vtproto:
	go install github.com/planetscale/vtprotobuf/cmd/protoc-gen-go-vtproto@v0.6.0
