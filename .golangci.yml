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
        filter:
          files: ["${config-path}/filter/**", "!$test", "!**/recordstest/*"]
          list-mode: lax
          allow: [github.com/headgate/headgate/api, github.com/headgate/headgate/filter, net/netip]
          deny:
            - {pkg: github.com/headgate/headgate, desc: filter may import only api}
            - {pkg: os, desc: filter does no I/O}
            - {pkg: log, desc: filter reports events and the gateway logs them}
            - {pkg: net/http, desc: filter does no I/O}
            - {pkg: github.com/twmb/franz-go/pkg/kgo, desc: filter does no I/O}
        config:
          files: ["${config-path}/config/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/headgate/headgate/api
            - github.com/headgate/headgate/config
            - github.com/headgate/headgate/filter/avro
            - github.com/headgate/headgate/filter/placement
            - github.com/headgate/headgate/filter/policy
            - github.com/headgate/headgate/internal
          deny:
            - {pkg: github.com/headgate/headgate, desc: config may import only api and the policy's own packages}
        gateway:
          files: ["${config-path}/gateway/**", "${config-path}/envoy/**", "!$test"]
          deny:
            - {pkg: github.com/headgate/headgate/config, desc: the module reads policies and no configuration}
            - {pkg: github.com/headgate/headgate/xds, desc: the control plane stays out of the module}
            - {pkg: github.com/envoyproxy/go-control-plane, desc: the control plane stays out of the module}
        xds:
          files: ["${config-path}/xds/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/headgate/headgate/api
            - github.com/headgate/headgate/config
            - github.com/headgate/headgate/filter/policy
            - github.com/headgate/headgate/internal/certs
            - github.com/headgate/headgate/internal/privatesocket
            - github.com/headgate/headgate/xds
          deny:
            - {pkg: github.com/headgate/headgate, desc: "xds may import only config, api, certs, privatesocket and policies"}
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/headgate/headgate]
