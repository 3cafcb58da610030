VALKEY := $(call conda,valkey-server=9.1.0)
REDIS := $(call conda,redis-server=8.8.0)
OLDEST_REDIS := $(call conda,redis-server=6.2.6)
$(OLDEST_REDIS): conda-folder = oldest-redis
downloads: $(OLDEST_REDIS)

.PHONY: e2e-ledger soak-ledger
TIMED_SUITES += e2e-ledger

e2e-ledger: build $(ENVOY) $(VALKEY) $(REDIS) $(OLDEST_REDIS)
	go test -count=1 -tags e2e -parallel 16 -v $(TESTFLAGS) ./e2e/ledger

soak-ledger: $(VALKEY)
	go test -count=1 -tags e2e -v -run TestAHundredGateways $(TESTFLAGS) ./e2e/ledger -soak
