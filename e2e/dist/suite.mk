.PHONY: e2e-dist

SUITES += e2e-dist

e2e-dist: build $(ENVOY)
	go test -count=1 -tags e2e -parallel 4 -v ./e2e/dist $(TESTFLAGS)
