PROMTOOL := .tools/bin/promtool
PROMETHEUS := $(PROMTOOL) $(call conda,prometheus=2.34.0)

.PHONY: e2e-monitoring

SUITES += e2e-monitoring

e2e-monitoring: build $(ENVOY) $(PROMETHEUS)
	go test -count=1 -tags e2e -v ./e2e/monitoring $(TESTFLAGS)

$(PROMTOOL):
	scripts/install-promtool.sh $@
