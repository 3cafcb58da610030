# One source topic, unrestricted inside and limited outside, served by a control plane to two groups of gateways.
# docs/guides/control-plane.md runs it on one host. In a real deployment only the addresses change.
clusters:
  main:
    bootstrap: [127.0.0.1:9092]

groups:
  external: # in the DMZ: these gateways never learn of the internal group's topics, subscriptions or keys
    security:
      connection: {perSubLimit: 50}
      authentication: {maxRetries: 5, lockoutPeriod: 300}
      request: {maxSizeBytes: 1048576}
    admin: {bind: 127.0.0.1:9197}
    listeners:
      public:
        cluster: main
        bind: 127.0.0.1:9192
        ports: {host: 127.0.0.1, first: 9193, brokerIds: 0-3}
        tls: {cert: {file: tls/gateway.pem}, key: {file: tls/gateway.key}}
  internal:
    security:
      connection: {closeDelayMs: 0, closeJitterMs: 0}
    admin: {bind: 127.0.0.1:9297}
    listeners:
      inside:
        cluster: main
        bind: 127.0.0.1:9292
        ports: {host: 127.0.0.1, first: 9293, brokerIds: 0-3}

virtualTopics:
  orders:
    cluster: main
    source: internal.orders.v3
    groups: [external]
    produce: {quota: {messagesPerSecond: 100}}
    consume: {quota: {bytesPerSecond: 1048576}}
  "internal.*":
    cluster: main
    source: "internal.*"
    groups: [internal]
    produce: {}
    consume: {}

subscriptions:
  acme:
    credentials:
      - {username: acme, password: {env: ACME_PASSWORD}}
    produce: [orders]
    consume: [orders]
  team-a:
    credentials:
      - {username: team-a, password: {env: TEAM_A_PASSWORD}}
    produce: ["internal.*"]
    consume: ["internal.*"]
