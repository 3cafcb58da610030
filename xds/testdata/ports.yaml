static_resources:
  listeners:
    - name: headgate/external/public
      address:
        socket_address: {address: 127.0.0.1, port_value: 9192}
      additional_addresses:
        - address:
            socket_address: {address: 127.0.0.1, port_value: 9193}
        - address:
            socket_address: {address: 127.0.0.1, port_value: 9194}
      filter_chains:
        - filters:
            - name: envoy.filters.network.set_filter_state
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.set_filter_state.v3.Config
                on_new_connection:
                  - object_key: headgate.port
                    factory_key: envoy.string
                    format_string:
                      text_format_source: {inline_string: "%DOWNSTREAM_DIRECT_LOCAL_PORT%"}
            - name: envoy.filters.network.dynamic_modules
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.dynamic_modules.v3.DynamicModuleNetworkFilter
                dynamic_module_config:
                  do_not_close: true
                  module:
                    local: {filename: /usr/lib/libheadgate.so}
                filter_name: headgate
                filter_config:
                  "@type": type.googleapis.com/google.protobuf.Struct
                  value:
                    listener: external/public
                    cluster:
                      bootstrap: ["10.0.0.1:9093"]
                    ports: {host: 127.0.0.1, first: 9193, brokerIds: "1-2"}
                    virtualTopics:
                      orders:
                        source: internal.orders.v3
                        produce: {}
                        consume: {}
                      "team-a.*":
                        source: "team-a.*"
                        consume: {}
                    subscriptions:
                      acme:
                        credentials:
                          - username: acme
                            verifier: hg1.tdE34L0wewja0lW0BXdEuEZZLirt0ZWIvqygxxnHqFO5dg23Ky2qSDwVpoMWqaonM7xc_OVsHiKrSP61pcHgDaa1zbUbSTEbmQu37GucmF_BiQ4_ba0j9jtiMeBSVYAqIb40r9mL2TZJoqUq3lt8qbJIJuUgedl88Mh9zyP3VcEPPNf-I_uGO-1CfYSTpbmJwB4Op0xKdUQjXwQ77C4CBJuDcW3zLeFjvdlDIRtrr8gdUpe83cxsJVZjRJ0pVaomttqGqH97ZMHEpAQlQsNf3w
                            expires: "2040-01-01T00:00:00Z"
                        produce: [orders]
                        consume: [orders, "team-a.*"]
                        keepIds: [billing]
            - name: envoy.filters.network.tcp_proxy
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy
                stat_prefix: headgate/external/public
                cluster: headgate/main
                idle_timeout: 0s
                upstream_connect_mode: ON_DOWNSTREAM_DATA
                max_early_data_bytes: 1048576
      listener_filters:
        - name: envoy.filters.listener.dynamic_modules
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.listener.dynamic_modules.v3.DynamicModuleListenerFilter
            dynamic_module_config:
              do_not_close: true
              module:
                local: {filename: /usr/lib/libheadgate.so}
            filter_name: headgate.balance
            filter_config:
              "@type": type.googleapis.com/google.protobuf.StringValue
              value: "127.0.0.1:9192"
      socket_options:
        - description: TCP_USER_TIMEOUT
          level: 6
          name: 18
          int_value: 120000
          state: STATE_LISTENING
      connection_balance_config:
        exact_balance: {}
      enable_reuse_port: false
      max_connections_to_accept_per_socket_event: 8
      tcp_keepalive: {keepalive_probes: 4, keepalive_time: 60, keepalive_interval: 15}
  clusters:
    - name: headgate/main
      type: ORIGINAL_DST
      connect_timeout: 5s
      lb_policy: CLUSTER_PROVIDED
      circuit_breakers:
        thresholds:
          - {max_connections: 100000, max_pending_requests: 100000}
      upstream_connection_options:
        tcp_keepalive: {keepalive_probes: 4, keepalive_time: 60, keepalive_interval: 15}
stats_config:
  stats_matcher:
    exclusion_list:
      patterns:
        - {contains: x_bytes_}
layered_runtime:
  layers:
    - name: headgate
      static_layer:
        envoy.reloadable_features.connection_close_through_filter_manager: true
overload_manager:
  resource_monitors:
    - name: envoy.resource_monitors.global_downstream_max_connections
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig
        max_active_downstream_connections: 100000
