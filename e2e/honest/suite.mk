.PHONY: soak-honest

soak-honest: build $(ENVOY) $(KAFKA)
	go test -count=1 -tags e2e -timeout 30m -v ./e2e/honest $(TESTFLAGS)
