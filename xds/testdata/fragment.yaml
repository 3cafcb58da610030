# That Envoy needs two settings besides, which render without --fragment shows in full:
# - In layered_runtime, or connections are not held for the close delay:
#     envoy.reloadable_features.connection_close_through_filter_manager: true
# - In overload_manager, or clients can use up its open files:
#     max_active_downstream_connections: 100000, or fewer if it has other work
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
                dynamic_module_config: {name: headgate, do_not_close: true}
                filter_name: headgate
                filter_config:
                  "@type": type.googleapis.com/google.protobuf.Struct
                  value:
                    listener: external/public
                    cluster:
                      bootstrap: ["10.0.0.1:9093"]
                    ports: {host: 127.0.0.1, first: 9193, brokerIds: "1-2"}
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
            dynamic_module_config: {name: headgate, do_not_close: true}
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
