OPENSSL := $(call conda,openssl=3.6.5)

.PHONY: e2e-tls
SUITES += e2e-tls

# This needs ip and unshare, and either root or user namespaces.
e2e-tls: build $(ENVOY) $(KAFKA) $(OPENSSL)
	go test -count=1 -tags e2e -parallel 6 -v $(TESTFLAGS) ./e2e/tls

downloads: $(OPENSSL)
