.PHONY: e2e-zones soak-zones
TIMED_SUITES += e2e-zones

# These need ip, unshare and nsenter, and either root or user namespaces.
e2e-zones: build $(ENVOY) $(KAFKA) $(JAVA_CLIENT) $(PYTHON_CLIENT)
	go test -count=1 -tags e2e -v $(TESTFLAGS) ./e2e/zones

soak-zones: build $(ENVOY) $(KAFKA) $(JAVA_CLIENT) $(PYTHON_CLIENT)
	go test -count=1 -tags e2e -timeout 20m -v -run TestNoRecordIsLost $(TESTFLAGS) ./e2e/zones -soak
