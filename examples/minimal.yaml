# The smallest configuration that serves a client: one listener on this host, one virtual topic and one subscription.
#
#   ACME_PASSWORD=choose-one headgate run -c examples/minimal.yaml
clusters:
  main:
    bootstrap: [127.0.0.1:9092]

groups:
  external:
    listeners:
      public:
        cluster: main
        bind: 127.0.0.1:9192
        ports: {host: 127.0.0.1, first: 9193, brokerIds: 0-3}

virtualTopics:
  orders:
    cluster: main
    source: internal.orders.v3
    groups: [external]
    produce: {}
    consume: {}

subscriptions:
  acme:
    credentials:
      - {username: acme, password: {env: ACME_PASSWORD}}
    produce: [orders]
    consume: [orders]
