# A starting point for /etc/headgate/headgate.yaml, with the paths that the systemd unit may write to.
# Put acme's password in acme.password next to it, where the user headgate can read it.
clusters:
  main:
    bootstrap: [127.0.0.1:9092]

groups:
  external:
    admin: {bind: 127.0.0.1:9644, socket: /run/headgate/admin.sock}
    audit: {file: /var/log/headgate/audit.jsonl}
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
      - {username: acme, password: {file: acme.password}}
    produce: [orders]
    consume: [orders]
