system_version_info: "1aafa032c0de3e3e80bfa9fd"
resources:
  - name: headgate/main
    version: "2f35d8a66a278cb548c7051a"
    resource:
      "@type": type.googleapis.com/envoy.config.cluster.v3.Cluster
      name: headgate/main
      type: ORIGINAL_DST
      connect_timeout: 5s
      lb_policy: CLUSTER_PROVIDED
      circuit_breakers:
        thresholds:
          - {max_connections: 100000, max_pending_requests: 100000}
      upstream_connection_options:
        tcp_keepalive: {keepalive_probes: 4, keepalive_time: 60, keepalive_interval: 15}
  - name: "headgate/external/public@9c71f177"
    version: "7d35484b8af1b8eb0c3ea1ec"
    resource:
      "@type": type.googleapis.com/envoy.config.listener.v3.Listener
      name: "headgate/external/public@9c71f177"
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
            - name: headgate/external/public
              config_discovery:
                config_source:
                  ads: {}
                  initial_fetch_timeout: 0s
                type_urls:
                  - type.googleapis.com/envoy.extensions.filters.network.dynamic_modules.v3.DynamicModuleNetworkFilter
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
  - name: headgate/external/public
    version: "566d65f239b7b2d5f7bccddf"
    resource:
      "@type": type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig
      name: headgate/external/public
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.filters.network.dynamic_modules.v3.DynamicModuleNetworkFilter
        dynamic_module_config:
          do_not_close: true
          module:
            local: {filename: /usr/lib/libheadgate.so}
        filter_name: headgate
        filter_config:
          "@type": type.googleapis.com/google.protobuf.StringValue
          value: "{\"listener\":\"external/public\",\"cluster\":{\"bootstrap\":[\"10.0.0.1:9093\"]},\"ports\":{\"host\":\"127.0.0.1\",\"first\":9193,\"brokerIds\":\"1-2\"},\"virtualTopics\":{\"orders\":{\"source\":\"internal.orders.v3\",\"produce\":{},\"consume\":{}},\"team-a.*\":{\"source\":\"team-a.*\",\"consume\":{}}},\"subscriptions\":{\"acme\":{\"credentials\":[{\"username\":\"acme\",\"verifier\":\"hg1.tdE34L0wewja0lW0BXdEuEZZLirt0ZWIvqygxxnHqFO5dg23Ky2qSDwVpoMWqaonM7xc_OVsHiKrSP61pcHgDaa1zbUbSTEbmQu37GucmF_BiQ4_ba0j9jtiMeBSVYAqIb40r9mL2TZJoqUq3lt8qbJIJuUgedl88Mh9zyP3VcEPPNf-I_uGO-1CfYSTpbmJwB4Op0xKdUQjXwQ77C4CBJuDcW3zLeFjvdlDIRtrr8gdUpe83cxsJVZjRJ0pVaomttqGqH97ZMHEpAQlQsNf3w\",\"expires\":\"2040-01-01T00:00:00Z\"}],\"produce\":[\"orders\"],\"consume\":[\"orders\",\"team-a.*\"],\"keepIds\":[\"billing\"]}},\"live\":true,\"socket\":\"7d35484b8af1b8eb0c3ea1ec\"}"
