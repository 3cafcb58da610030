.PHONY: e2e-shield
SUITES += e2e-shield

e2e-shield: build $(ENVOY) $(KAFKA)
	go test -count=1 -tags e2e -parallel 3 -v ./e2e/shield $(TESTFLAGS)
