# One group over three zones. docs/guides/zones.md explains it.
clusters:
  main:
    bootstrap: [kafka-1.internal:9092, kafka-2.internal:9092, kafka-3.internal:9092]

groups:
  external:
    placement:
      minZones: 2
      zones:
        a: {location: /eu-west/a, racks: [euw1-az1], gateways: [a.kafka.example.com]}
        b: {location: /eu-west/b, racks: [euw1-az2], gateways: [b.kafka.example.com]}
        c: {location: /eu-west/c, racks: [euw1-az3], gateways: [c.kafka.example.com]}
    listeners:
      public:
        cluster: main
        bind: 0.0.0.0:9092
        sni: {brokers: "b{id}.{zone}.kafka.example.com:9092"}
        tls: {cert: {file: tls/gateway.pem}, key: {file: tls/gateway.key}}

virtualTopics:
  orders: {cluster: main, source: orders, groups: [external], produce: {acks: all}, consume: {}}
  clicks: {cluster: main, source: clicks, groups: [external], produce: {}}

subscriptions:
  acme:
    credentials:
      - {username: acme, password: {env: ACME_PASSWORD}}
    produce: [orders, clicks]
    consume: [orders]
