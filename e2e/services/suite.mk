.PHONY: e2e-services lint-services

SUITES += e2e-services
PYTHON_AWS := .tools/python-aws/.installed

# This needs ip and unshare, and either root or user namespaces.
e2e-services: build $(ENVOY) $(KAFKA) $(JAVA_CLIENT) $(PYTHON_AWS)
	go test -count=1 -tags e2e -v $(TESTFLAGS) ./e2e/services

lint: lint-services
lint-services: $(LINTERS) $(PYTHON_AWS)
	.tools/linters/bin/mypy --strict --cache-dir .tools/mypy --python-executable .tools/python-aws/bin/python e2e/services

downloads: $(PYTHON_AWS)

$(PYTHON_AWS): e2e/services/requirements.txt
	$(install-python)
