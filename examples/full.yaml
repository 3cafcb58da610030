# Three groups of gateways, one for each routing, in front of a secured cluster.
# docs/reference/configuration.md explains each setting. Paths are relative to this file's folder.
clusters:
  main:
    bootstrap: [kafka-1.internal:9093, kafka-2.internal:9093]
    tls: {ca: {file: tls/kafka-ca.pem}}
    sasl: {mechanism: SCRAM-SHA-512, username: headgate, password: {env: KAFKA_PASSWORD}}

registries:
  confluent:
    url: https://registry.internal:8081
    apiKey: {env: SCHEMA_REGISTRY_API_KEY}
    apiSecret: {env: SCHEMA_REGISTRY_API_SECRET}

identityProviders:
  partners:
    issuer: https://login.example.com
    audience: kafka

groups:
  external: # partners, over the internet: one port, and a server name for each broker
    security:
      connection: {perSubLimit: 50}
      authentication: {maxRetries: 5, retryBackoffMs: 500, lockoutPeriod: 300}
      request: {maxSizeBytes: 1048576}
    placement: # each broker is advertised through gateways of its own zone
      minZones: 2
      zones:
        a: {location: /eu-west/a, racks: [euw1-az1], gateways: [a.kafka.example.com]}
        b: {location: /eu-west/b, racks: [euw1-az2], gateways: [b.kafka.example.com]}
        c: {location: /eu-west/c, racks: [euw1-az3], gateways: [c.kafka.example.com]}
    ledger: {valkey: [valkey.dmz:6379], password: {env: VALKEY_PASSWORD}} # limits apply across the whole group
    audit: {file: audit.jsonl}
    admin: {bind: 127.0.0.1:9644, token: {file: secrets/admin-token}} # metrics, health and the operator's commands
    listeners:
      public:
        cluster: main
        bind: 0.0.0.0:9092
        sni: {brokers: "b{id}.{zone}.kafka.example.com:9092"}
        tls: {cert: {file: tls/public.pem}, key: {file: tls/public.key}}
        proxyProtocol: {trusted: [10.0.0.0/24]} # load balancers, which report their client's address
      b2b: # clients present a certificate
        cluster: main
        bind: 0.0.0.0:9443
        sni: {brokers: "b{id}.{zone}.kafka.example.com:9443"}
        tls: {cert: {file: tls/public.pem}, key: {file: tls/public.key}, clientCa: {file: tls/partners-ca.pem}}
        security: # a listener overrides its group, field by field
          request: {maxSizeBytes: 8388608}

  internal: # teams, behind a TCP proxy that passes port 19193 to 9193, 19194 to 9194, and so on
    security:
      connection: {closeDelayMs: 0, closeJitterMs: 0}
    listeners:
      inside:
        cluster: main
        bind: 0.0.0.0:9192
        ports: {host: gateway.internal, first: 9193, brokerIds: 1-12, advertisedFirst: 19193}
        plaintext: true

  sidecar: # one gateway on each broker's host
    listeners:
      beside:
        cluster: main
        bind: 0.0.0.0:9292
        sidecar: {broker: 127.0.0.1:9093, brokers: "{host}:9292"}
        tls: {cert: {file: tls/broker.pem}, key: {file: tls/broker.key}}
        signIn: broker # clients keep their own Kafka users and ACLs; the gateway adds its limits
        subscription: direct

virtualTopics:
  orders:
    cluster: main
    source: internal.orders.v3
    groups: [external]
    consume:
      quota: {bytesPerSecond: 52428800}
  orders-free: # the same source, with another rate limit, as JSON and with some fields redacted
    cluster: main
    source: internal.orders.v3
    groups: [external]
    consume:
      quota: {messagesPerSecond: 100, bytesPerSecond: 65536}
      schema: {registry: confluent, subject: internal.orders.v3-value, as: json}
      redact:
        - {path: $.customer.email, hash: {key: {env: REDACTION_KEY}}}
        - {path: "$.cards[*].number", replace: "****"}
        - {key: true, hash: {key: {env: REDACTION_KEY}}}
        - {header: customer-email, replace: ""}
  addresses: # clients send JSON, and Kafka stores Avro under schemas/demo/test_address2.avsc
    cluster: main
    source: topic-test-01
    groups: [external]
    produce:
      schema: {registry: confluent, from: json, namespace: demo, name: test_address2, validate: true}
  payments-in:
    cluster: main
    source: payments
    groups: [external]
    produce:
      quota: {messagesPerSecond: 5000}
      schema: {registry: confluent, subject: payments-value} # clients send Avro; any version of the subject is accepted
  "team-a.*": # every topic with this prefix, under its own name
    cluster: main
    source: "team-a.*"
    groups: [internal]
    produce: {}
    consume: {}
  "*":
    cluster: main
    source: "*"
    groups: [sidecar]
    produce: {quota: {bytesPerSecond: 104857600}}
    consume: {}

subscriptions:
  acme:
    credentials: # the old one works until every client has the new one
      - {username: acme-old, password: {file: secrets/acme-old}, expires: "2040-01-01T00:00:00Z"}
      - {username: acme, password: {file: secrets/acme}, certificate: {uri: "spiffe://acme.example/orders"}} # needs both
      - {certificate: {subject: "CN=payments,O=Acme"}} # needs no SASL
    listeners: [external/b2b]
    produce: [addresses, payments-in]
    consume: [orders]
  trial:
    credentials:
      - username: trial # from `headgate credential trial`; no gateway needs the password
        verifier: hg1.RBo4opSV5v4E1YgohF92gfcEF5dgh1i9UcsrJw4_L-W7I-XLM9SjqnyF5Ex8Ubr8liUYNNOOeLsH1o8Z7PIo2mnn7Nz_v8YqLD8N4Vto0MyF0wWVnyzqV7mluO3g1KM98ruq15qOppKca91XeFSbjk8-4HvHPHYjzLLTpO6Wh-kAEkBgi7VcB28CPfTxYlnDAvKq8jTjlsNT_4dUwWSQbiWid03ZCFTJ4s14brQr0LphlLSWTKH7DtIWCJLPDuNyYCq7HktEic190JiMxHJBtQ
      - {token: {provider: partners, subject: trial-client}}
    consume: [orders-free]
    allowFrom: [198.51.100.0/24]
  team-a:
    credentials:
      - {username: team-a, password: {env: TEAM_A_PASSWORD}}
    produce: ["team-a.*"]
    consume: ["team-a.*"]
    keepIds: ["team-a-*", billing] # these consumer groups keep the offsets that they have committed directly
  direct:
    produce: ["*"]
    consume: ["*"]
