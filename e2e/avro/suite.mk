.PHONY: e2e-avro lint-avro bench-avro

SUITES += e2e-avro
FASTAVRO := .tools/python-fastavro/.installed
JAVA_AVRO := .tools/java-avro/.installed
JAVA_CROSSCHECK := bin/java-avro/Crosscheck.class

e2e-avro: $(FASTAVRO) $(JAVA_CROSSCHECK)
	go test -count=1 -tags e2e -v ./e2e/avro $(TESTFLAGS)

lint: lint-avro
lint-avro: $(LINTERS) $(FASTAVRO) $(JAVA_CROSSCHECK)
	.tools/linters/bin/mypy --strict --cache-dir .tools/mypy --python-executable .tools/python-fastavro/bin/python e2e/avro

# Flags for `make bench` are those of the benchmark through Envoy.
bench: $(if $(BENCHFLAGS),,bench-avro)
bench-avro:
	go run ./bench/avro $(BENCHFLAGS)

$(FASTAVRO): e2e/avro/requirements.txt
	$(install-python)

$(JAVA_AVRO): e2e/avro/pom.xml
	$(install-jars)

$(JAVA_CROSSCHECK): e2e/avro/Crosscheck.java e2e/avro/Sample.java $(JAVA_AVRO)
	javac -Xlint:all -Werror -proc:none -encoding UTF-8 -cp '$(dir $(JAVA_AVRO))*' -d $(@D) $(filter %.java,$^)
