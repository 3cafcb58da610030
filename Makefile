# Everything that a target needs beyond Go, make, a C compiler and Python is installed under .tools.
# BUILD.md lists the exceptions.

PYTHON ?= python3
# How long `make fuzz` runs each fuzz target.
FUZZTIME ?= 20s
# Further flags for `go test` and for the benchmark, such as TESTFLAGS='-run Authenticat' or BENCHFLAGS='-rounds 3'.
TESTFLAGS ?=
BENCHFLAGS ?=
# The property tests' inputs are the same on every run, so that a failure comes from a change. With 0 they are new each time.
export RAPID_SEED ?= 1

BUF := github.com/bufbuild/buf/cmd/buf@v1.75.0
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
PROTOC_GEN_GO := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
PROTOC_GEN_GO_GRPC := google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2

ENVOY := .tools/bin/envoy
KAFKA := .tools/kafka/.installed
KAFKA3 := .tools/kafka3/.installed
JAVA_CLIENT := bin/java/Client.class
PYTHON_CLIENT := .tools/python-client/.installed
LINTERS := .tools/linters/.installed
# A Go tool's stamp holds its version, so that a new pin installs it again.
stamps = $(addprefix .tools/stamps/,$(1))

export HEADGATE_ENVOY ?= $(CURDIR)/$(ENVOY)

.DELETE_ON_ERROR:
.PHONY: build passthrough demo test test-race e2e e2e-kafka e2e-quota e2e-fleet e2e-tutorial bench bench-reload fuzz generate lint lint-go lint-proto lint-other clean proto-tools downloads soak

build:
	go build -o bin/headgate ./cmd/headgate
	go build -buildmode=c-shared -o bin/libheadgate.so ./envoy/module

# The module that the benchmark runs as its floor.
passthrough:
	go build -buildmode=c-shared -o bin/libpassthrough.so ./bench/passthrough

demo: build $(ENVOY)
	bin/headgate demo

# -count=1, because Go's test cache cannot see what the programs that a test starts depend on.
# -parallel, because the tests of whole gateways spend most of their time waiting.
test: build passthrough $(ENVOY)
	go test -count=1 -parallel 8 $(TESTFLAGS) ./...

# The packages whose goroutines share memory. Those left out are sequential or slow under the race detector.
RACE_PACKAGES ?= ./admin/... ./controlplane/config/follow ./controlplane/console ./controlplane/fleet ./cmd/headgate/internal/supervisor \
	./cmd/headgate/internal/demo ./envoy/... ./filter ./filter/limit ./filter/admission ./filter/budget ./filter/quota ./payload ./gateway/... \
	./internal/... ./xds/ads

# Fuzz targets are left out: they bound allocations, and the race detector makes sync.Pool drop what it is given.
test-race: build $(ENVOY)
	go test -race -count=1 -parallel 8 -run '^Test' $(TESTFLAGS) $(RACE_PACKAGES)

# Most suites mostly wait, so two run at once. Those that hold the gateway to a time have the machine to themselves.
e2e:
	$(MAKE) downloads
	$(MAKE) --jobs 2 --output-sync=target e2e-kafka matrix $(SUITES) e2e-fleet e2e-tutorial
	$(MAKE) --jobs 1 e2e-quota $(TIMED_SUITES)

QUOTA_TEST := TestQuotasHold

e2e-kafka e2e-quota: build $(ENVOY) $(KAFKA) $(JAVA_CLIENT) $(PYTHON_CLIENT)

e2e-kafka:
	go test -count=1 -tags e2e -timeout 20m -v -skip $(QUOTA_TEST) $(TESTFLAGS) ./e2e/kafka
	go test -count=1 -tags e2e -v $(TESTFLAGS) ./e2e/equivalence

e2e-quota:
	go test -count=1 -tags e2e -v -run $(QUOTA_TEST) $(TESTFLAGS) ./e2e/kafka

e2e-fleet: build $(ENVOY) $(KAFKA) $(PYTHON_CLIENT)
	go test -count=1 -tags e2e -parallel 8 -v $(TESTFLAGS) ./e2e/restrictions -nginx
	go test -count=1 -tags e2e -parallel 4 -v $(TESTFLAGS) ./e2e/fleet ./examples

e2e-tutorial: build $(ENVOY)
	go test -count=1 -tags e2e -v -run Tutorial $(TESTFLAGS) ./cmd/headgate

bench: build passthrough $(ENVOY) $(KAFKA) $(JAVA_CLIENT) $(PYTHON_CLIENT)
	go run ./bench $(BENCHFLAGS)
	$(if $(BENCHFLAGS),,go run ./bench/reload)

bench-reload: build $(ENVOY) $(KAFKA)
	go run ./bench/reload $(BENCHFLAGS)

fuzz:
	scripts/fuzz.sh $(FUZZTIME)

generate: proto-tools
	.tools/bin/buf generate
	.tools/bin/buf build api -o - | go run ./api/internal/reference .

lint: lint-go lint-proto lint-other lint-matrix

lint-go: $(call stamps,$(GOLANGCI_LINT))
	go vet -tags e2e ./...
	.tools/bin/golangci-lint run --build-tags e2e ./...

lint-proto: proto-tools
	.tools/bin/buf lint
	.tools/bin/buf format --diff --exit-code api
	scripts/check-generated.sh

# The Java client is compiled with every warning as an error.
lint-other: $(LINTERS) $(PYTHON_CLIENT) $(JAVA_CLIENT)
	.tools/linters/bin/shellcheck .ci/run scripts/*.sh
	.tools/linters/bin/ruff check --no-cache e2e
	.tools/linters/bin/ruff format --no-cache --check e2e
	.tools/linters/bin/mypy --strict --cache-dir .tools/mypy --python-executable .tools/python-client/bin/python e2e/clients/python

clean:
	rm -rf bin dist .tools

proto-tools: $(call stamps,$(BUF) $(PROTOC_GEN_GO) $(PROTOC_GEN_GO_GRPC))
	go run ./api/internal/validateproto .tools/proto

$(ENVOY): scripts/envoy-requirements.txt
	PYTHON=$(PYTHON) scripts/install-envoy.sh $< $@

.tools/stamps/%:
	GOBIN=$(CURDIR)/.tools/bin go install $*
	mkdir -p $(@D) && touch $@

$(KAFKA): scripts/kafka-pom.xml
$(KAFKA3): scripts/kafka3-pom.xml
$(KAFKA) $(KAFKA3):
	$(install-jars)

$(JAVA_CLIENT): $(wildcard e2e/clients/java/*.java) $(KAFKA)
	$(compile-java)

$(PYTHON_CLIENT): e2e/clients/python/requirements.txt
$(LINTERS): scripts/lint-requirements.txt
$(PYTHON_CLIENT) $(LINTERS):
	$(install-python)

compile-java = javac -Xlint:all -Werror -proc:none -cp '.tools/kafka/*' -d $(@D) $(filter %.java,$^)

define install-jars
rm -rf $(@D)
mvn --batch-mode --quiet --strict-checksums --file $^ -Dmaven.repo.local=$(CURDIR)/.tools/maven \
	dependency:copy-dependencies -DoutputDirectory=$(CURDIR)/$(@D)
touch $@
endef

define install-python
$(PYTHON) -m venv --clear $(@D)
$(@D)/bin/pip install --quiet --only-binary :all: $(addprefix --requirement ,$^)
touch $@
endef

# $(call conda,NAME=VERSION) is the stamp of a program from conda-forge, which then stands in .tools/conda/NAME/bin.
conda = $(addprefix .tools/conda/.installed/,$(subst =,@,$(1)))

# A second version of a program sets this for its own stamp.
conda-folder = $(firstword $(subst @, ,$*))

.tools/conda/.installed/%:
	rm -rf .tools/conda/$(conda-folder)
	micromamba create --yes --quiet --override-channels --channel conda-forge \
		--prefix $(CURDIR)/.tools/conda/$(conda-folder) $(subst @,=,$*)
	mkdir -p $(@D) && touch $@

include deploy/packages.mk e2e/clients/matrix/clients.mk
# Each of these adds its own targets, and its tests to SUITES or TIMED_SUITES.
include $(wildcard e2e/*/suite.mk)

# VALKEY is known only now.
bench: $(VALKEY)

# All that is fetched rather than compiled. It comes one thing after another, since Maven's repository has no lock.
downloads: $(ENVOY) $(KAFKA) $(KAFKA3) $(APICURIO) $(LINTERS) $(NODE_MODULES) $(VALKEY) $(REDIS) $(PROMETHEUS) $(KUBERNETES) \
	$(PYTHON_CLIENT) $(PYTHON_CURRENT) $(PYTHON_OLD) $(PYTHON_CONFLUENT) $(FASTAVRO) $(JAVA_AVRO)

soak: soak-fleet soak-zones soak-ledger soak-kube soak-costs soak-honest soak-console
