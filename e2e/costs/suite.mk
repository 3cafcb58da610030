.PHONY: soak-costs

soak-costs: build $(ENVOY) $(KAFKA)
	go test -count=1 -tags e2e -timeout 60m -v ./e2e/costs $(TESTFLAGS)
