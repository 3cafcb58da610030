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
                    ports: {host: "{gateway}", first: 9193, brokerIds: "1-2"}
                    placement:
                      zones:
                        a:
                          gateways: [a.example]
                        b:
                          racks: [az2]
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
    - name: "headgate.health@62fe8433"
      address:
        socket_address: {address: 0.0.0.0, port_value: 9643}
      filter_chains:
        - filters:
            - name: envoy.filters.network.connection_limit
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.connection_limit.v3.ConnectionLimit
                stat_prefix: headgate.health
                max_connections: "1024"
            - name: envoy.filters.network.dynamic_modules
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.dynamic_modules.v3.DynamicModuleNetworkFilter
                dynamic_module_config:
                  do_not_close: true
                  module:
                    local: {filename: /usr/lib/libheadgate.so}
                filter_name: headgate.health
                filter_config:
                  "@type": type.googleapis.com/google.protobuf.StringValue
                  value: "{\"zone\":\"a\",\"peers\":[{\"zone\":\"a\",\"host\":\"a.example\",\"cluster\":\"headgate.peer/a.example\"}]}"
                terminal_filter: true
      enable_reuse_port: false
      max_connections_to_accept_per_socket_event: 1
  clusters:
    - name: headgate/main
      type: ORIGINAL_DST
      connect_timeout: 5s
      lb_policy: CLUSTER_PROVIDED
      circuit_breakers:
        thresholds:
          - {max_connections: 100000, max_pending_requests: 100000}
      upstream_bind_config:
        socket_options:
          - {description: TCP_USER_TIMEOUT, level: 6, name: 18, int_value: 10000}
      upstream_connection_options:
        tcp_keepalive: {keepalive_probes: 4, keepalive_time: 5, keepalive_interval: 1}
    - name: headgate.self
      connect_timeout: 1s
      load_assignment:
        cluster_name: headgate.self
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: 9643}
      health_checks:
        - timeout: 1s
          interval: "0.250s"
          unhealthy_threshold: 2
          healthy_threshold: 2
          http_health_check: {host: headgate, path: /}
          no_traffic_interval: "0.250s"
      common_lb_config: {update_merge_window: 0s}
    - name: headgate.peer/a.example
      type: STRICT_DNS
      connect_timeout: 1s
      load_assignment:
        cluster_name: headgate.peer/a.example
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: a.example, port_value: 9643}
      health_checks:
        - timeout: 1s
          interval: "0.500s"
          unhealthy_threshold: 2
          healthy_threshold: 2
          http_health_check: {host: headgate, path: /}
          no_traffic_interval: "0.500s"
      dns_lookup_family: V4_PREFERRED
      common_lb_config: {update_merge_window: 0s}
      ignore_health_on_host_removal: true
