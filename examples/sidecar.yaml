# One gateway on each broker's host, all with this file. Each forwards only to the broker on its own host, and
# advertises every broker at that broker's host, on the gateways' port.
#
#   headgate certs --dir examples/tls --name HOST
#   ACME_PASSWORD=choose-one headgate run -c examples/sidecar.yaml
clusters:
  main:
    bootstrap: [127.0.0.1:9092]

groups:
  sidecar:
    listeners:
      beside:
        cluster: main
        bind: 0.0.0.0:9192
        sidecar: {broker: 127.0.0.1:9092, brokers: "{host}:9192"}
        tls: {cert: {file: tls/gateway.pem}, key: {file: tls/gateway.key}}

virtualTopics:
  orders:
    cluster: main
    source: internal.orders.v3
    groups: [sidecar]
    produce: {quota: {bytesPerSecond: 10485760}}
    consume: {}

subscriptions:
  acme:
    credentials:
      - {username: acme, password: {env: ACME_PASSWORD}}
    produce: [orders]
    consume: [orders]
