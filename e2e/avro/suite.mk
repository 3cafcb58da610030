.PHONY: e2e-avro lint-avro bench-avro

SUITES += e2e-avro
FASTAVRO := .tools/python-fastavro/.installed

e2e-avro: $(FASTAVRO)
	go test -count=1 -tags e2e -v ./e2e/avro $(TESTFLAGS)

lint: lint-avro
lint-avro: $(LINTERS) $(FASTAVRO)
	.tools/linters/bin/mypy --strict --cache-dir .tools/mypy --python-executable .tools/python-fastavro/bin/python e2e/avro

# Flags for `make bench` are those of the benchmark through Envoy.
bench: $(if $(BENCHFLAGS),,bench-avro)
bench-avro:
	go run ./bench/avro $(BENCHFLAGS)

$(FASTAVRO): e2e/avro/requirements.txt
	$(install-python)
