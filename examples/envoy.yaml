# Headgate's filter in an Envoy configuration written by hand. docs/guides/envoy.md explains each part.
#
#   ENVOY_DYNAMIC_MODULES_SEARCH_PATH=bin envoy -c examples/envoy.yaml
#
# Clients bootstrap at 127.0.0.1:9192 and authenticate as acme with the password example-only.
static_resources:
  listeners:
    - name: kafka
      address: {socket_address: {address: 127.0.0.1, port_value: 9192}}
      additional_addresses: # one for each broker id in the policy's ports
        - address: {socket_address: {address: 127.0.0.1, port_value: 9193}}
        - address: {socket_address: {address: 127.0.0.1, port_value: 9194}}
        - address: {socket_address: {address: 127.0.0.1, port_value: 9195}}
        - address: {socket_address: {address: 127.0.0.1, port_value: 9196}}
      filter_chains:
        - filters:
            - name: envoy.filters.network.dynamic_modules
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.dynamic_modules.v3.DynamicModuleNetworkFilter
                dynamic_module_config: {name: headgate, do_not_close: true}
                filter_name: headgate
                filter_config:
                  "@type": type.googleapis.com/google.protobuf.Struct
                  value:
                    listener: external/public
                    cluster: {bootstrap: ["127.0.0.1:9092"]}
                    ports: {host: 127.0.0.1, first: 9193, brokerIds: "0-3"}
                    virtualTopics:
                      orders: {source: internal.orders.v3, produce: {}, consume: {}}
                    subscriptions:
                      acme:
                        credentials:
                          - username: acme # headgate credential prints a verifier
                            verifier: hg1.tdE34L0wewja0lW0BXdEuC5ZQdAm_zdbHS8EdbwelYDzcByeCVrk-C46-DR3XjzkF4Ko_Z64HfAmwCtzYh4LDxVg1W3Ev4nAwWPJg-ZfWKsjK2pydpMr7jr9OGDwfpjOvBYgyNhj-wXkJ33c-oC1vLTpFEaUIy1u3YC57cVRLiYdETCtyRBvnIpTcC1nesb9GojlBIZx9I-H26upFIZV5rgE399ygUNn2Sp8dUbZrQiksZZin5_urGz6uC2Jd_xDA20TWEyTWqfA-x-omQ_CrA
                        produce: [orders]
                        consume: [orders]
            - name: envoy.filters.network.tcp_proxy
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy
                stat_prefix: kafka
                cluster: brokers
                upstream_connect_mode: ON_DOWNSTREAM_DATA # connect only after authentication
                max_early_data_bytes: 1048576
  clusters:
    - name: brokers # the filter gives each connection its broker's address
      type: ORIGINAL_DST
      lb_policy: CLUSTER_PROVIDED
      circuit_breakers:
        thresholds: [{max_connections: 100000, max_pending_requests: 100000}]
layered_runtime:
  layers:
    - name: headgate # lets the filter keep a connection open for the close delay
      static_layer: {envoy.reloadable_features.connection_close_through_filter_manager: true}
overload_manager:
  resource_monitors:
    - name: envoy.resource_monitors.global_downstream_max_connections
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig
        max_active_downstream_connections: 1500 # fits 4,096 open files; each client uses two
