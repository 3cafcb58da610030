.PHONY: e2e-console soak-console lint-console

SUITES += e2e-console

e2e-console: build $(ENVOY) $(KAFKA)
	go test -count=1 -tags e2e -parallel 4 -v ./e2e/console $(TESTFLAGS)

soak-console: build $(ENVOY) $(KAFKA)
	go test -count=1 -tags e2e -timeout 20m -v -run AfterSixMinutes $(TESTFLAGS) ./e2e/console -soak

# The console's one script has its types in comments, so that it needs no build.
lint: lint-console
lint-console: $(NODE_MODULES)
	.tools/node/node_modules/.bin/tsc --noEmit --allowJs --checkJs --strict --target es2022 --lib es2022,dom controlplane/console/pages/refresh.js
	.tools/node/node_modules/.bin/biome check --error-on-warnings --indent-style=space --line-width=120 controlplane/console/pages/refresh.js
