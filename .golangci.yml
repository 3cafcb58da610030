version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
    thelper:
      test: {begin: false}
      tb: {begin: false, name: false}
    depguard:
      rules:
        api:
          files: ["${config-path}/api/*.go"]
          deny:
            - {pkg: github.com/headgate/headgate, desc: api imports nothing of ours}
        policy:
          files: ["${config-path}/policy/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/headgate/headgate/api
            - github.com/headgate/headgate/policy
          deny:
            - {pkg: github.com/headgate/headgate, desc: "both programs use the model, so it imports only api"}
        payload:
          files: ["${config-path}/payload/**", "!$test", "!**/payloadtest/*"]
          list-mode: lax
          allow:
            - github.com/headgate/headgate/api
            - github.com/headgate/headgate/policy
            - github.com/headgate/headgate/payload
            - github.com/headgate/headgate/filter/records
          deny:
            - {pkg: github.com/headgate/headgate, desc: "the record pipeline knows nothing of connections"}
        filter:
          files: ["${config-path}/filter/**", "!$test", "!**/recordstest/*"]
          list-mode: lax
          allow:
            - github.com/headgate/headgate/api
            - github.com/headgate/headgate/policy
            - github.com/headgate/headgate/payload
            - github.com/headgate/headgate/filter
          deny:
            - {pkg: github.com/headgate/headgate, desc: "a connection uses only the model and the record pipeline"}
        no-io:
          files: ["${config-path}/filter/**", "${config-path}/payload/**", "${config-path}/policy/**", "!$test", "!**/recordstest/*"]
          deny:
            - {pkg: os, desc: the core does no I/O}
            - {pkg: log, desc: the core reports events and the gateway logs them}
            - {pkg: net/http, desc: the core does no I/O}
            - {pkg: github.com/twmb/franz-go/pkg/kgo, desc: the core does no I/O}
        gateway:
          files: ["${config-path}/gateway/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/headgate/headgate/api
            - github.com/headgate/headgate/admin
            - github.com/headgate/headgate/policy
            - github.com/headgate/headgate/payload
            - github.com/headgate/headgate/filter
            - github.com/headgate/headgate/gateway
            - github.com/headgate/headgate/internal
          deny:
            - {pkg: github.com/headgate/headgate, desc: "the module reads policies and no configuration"}
            - {pkg: github.com/envoyproxy/go-control-plane, desc: the control plane stays out of the module}
            - {pkg: k8s.io, desc: the control plane stays out of the module}
        envoy:
          files: ["${config-path}/envoy/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/headgate/headgate/api
            - github.com/headgate/headgate/policy
            - github.com/headgate/headgate/filter
            - github.com/headgate/headgate/gateway
            - github.com/headgate/headgate/internal
          deny:
            - {pkg: github.com/headgate/headgate, desc: "the shell joins Envoy to a gateway and its connections"}
        admin:
          files: ["${config-path}/admin/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/headgate/headgate/api
            - github.com/headgate/headgate/admin
            - github.com/headgate/headgate/policy
            - github.com/headgate/headgate/internal
          deny:
            - {pkg: github.com/headgate/headgate, desc: "both programs serve the admin address, so it imports neither"}
        config:
          files: ["${config-path}/controlplane/config/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/headgate/headgate/api
            - github.com/headgate/headgate/policy
            - github.com/headgate/headgate/payload/avro
            - github.com/headgate/headgate/controlplane/config
            - github.com/headgate/headgate/internal
          deny:
            - {pkg: github.com/headgate/headgate, desc: "the configuration compiles into policies, and knows nothing of who serves them"}
        xds:
          files: ["${config-path}/xds/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/headgate/headgate/api
            - github.com/headgate/headgate/policy
            - github.com/headgate/headgate/controlplane/config
            - github.com/headgate/headgate/xds
            - github.com/headgate/headgate/internal
          deny:
            - {pkg: github.com/headgate/headgate, desc: "xds translates a configuration, and knows nothing of the fleet or the gateway"}
        controlplane:
          files: ["${config-path}/controlplane/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/headgate/headgate/api
            - github.com/headgate/headgate/admin
            - github.com/headgate/headgate/policy
            - github.com/headgate/headgate/payload/avro
            - github.com/headgate/headgate/controlplane
            - github.com/headgate/headgate/xds
            - github.com/headgate/headgate/internal
          deny:
            - {pkg: github.com/headgate/headgate, desc: "a control plane reaches gateways only through api"}
  exclusions:
    presets: [std-error-handling]
    rules:
      # The hooks ignore their parameters, and C allows only one blank name.
      - {path: bench/passthrough/, linters: [revive], text: unused-parameter}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/headgate/headgate]
