.PHONY: e2e-kube soak-kube

KUBERNETES := $(call conda,kubernetes-server=1.34.3 kubernetes-client=1.34.3 kubernetes-helm=4.2.0 etcd=3.4.16)

e2e-kube: build $(ENVOY) $(KAFKA) $(KUBERNETES)
	go test -count=1 -tags e2e -v $(TESTFLAGS) ./e2e/kube

soak-kube: build $(KUBERNETES)
	go test -count=1 -tags e2e -timeout 20m -v -run Loading $(TESTFLAGS) ./e2e/kube -soak

SUITES += e2e-kube
