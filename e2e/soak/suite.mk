.PHONY: soak-fleet

# This needs ip, unshare and nsenter, and either root or user namespaces. Every wait in it has a limit of its own.
soak-fleet: build $(ENVOY) $(KAFKA) $(JAVA_CLIENT) $(PYTHON_CLIENT) $(VALKEY)
	go test -count=1 -tags e2e -timeout 0 -v ./e2e/soak $(TESTFLAGS)
