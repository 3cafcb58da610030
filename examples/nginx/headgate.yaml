# A gateway behind nginx. Clients connect to nginx's ports, and TLS passes through it to the gateway.
#
#   headgate certs --dir examples/nginx/tls --name 127.0.0.1
#   ACME_PASSWORD=choose-one headgate run -c examples/nginx/headgate.yaml
#   nginx -e stderr -p examples/nginx -c nginx.conf
clusters:
  main:
    bootstrap: [127.0.0.1:9092]

groups:
  external:
    listeners:
      public:
        cluster: main
        bind: 127.0.0.1:9192
        ports: {host: 127.0.0.1, first: 9193, advertisedFirst: 9393, brokerIds: 0-2} # advertises nginx's ports
        tls: {cert: {file: tls/gateway.pem}, key: {file: tls/gateway.key}}
        proxyProtocol: {trusted: [127.0.0.2]} # only nginx is trusted to report the client's address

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
    allowFrom: [127.0.0.1] # the client's own address, and not nginx's
