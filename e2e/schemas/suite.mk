# Schemas on a real Kafka and a real registry, with Confluent's Python client. The Makefile includes this.

APICURIO := .tools/apicurio/.installed
APICURIO_VERSION := 2.3.1.Final
APICURIO_SHA256 := be3a1b4358cf0e4a1b11a8a4dca04ea9c25f575fb70a9fc93d3f2df0f8fbbfd8
PYTHON_CONFLUENT := .tools/python-confluent/.installed

.PHONY: e2e-schemas lint-schemas
SUITES += e2e-schemas

e2e-schemas: build $(ENVOY) $(KAFKA) $(APICURIO) $(PYTHON_CONFLUENT)
	go test -count=1 -tags e2e -parallel 6 -v ./e2e/schemas $(TESTFLAGS)

lint: lint-schemas

lint-schemas: $(LINTERS) $(PYTHON_CONFLUENT)
	.tools/linters/bin/mypy --strict --cache-dir .tools/mypy --python-executable .tools/python-confluent/bin/python e2e/clients/confluent

$(PYTHON_CONFLUENT): e2e/clients/confluent/requirements.txt
	$(install-python)

$(APICURIO): e2e/schemas/suite.mk
	rm -rf $(@D)
	mvn --batch-mode --quiet --strict-checksums -Dmaven.repo.local=$(CURDIR)/.tools/maven dependency:copy -Dmdep.stripVersion \
		-Dartifact=io.apicurio:apicurio-registry-app:$(APICURIO_VERSION):tar.gz:all -DoutputDirectory=$(CURDIR)/$(@D)
	echo '$(APICURIO_SHA256)  $(@D)/apicurio-registry-app-all.tar.gz' | sha256sum --check --quiet
	cd $(@D) && tar -xzf apicurio-registry-app-all.tar.gz && rm apicurio-registry-app-all.tar.gz && mv *-runner.jar registry.jar
	touch $@
