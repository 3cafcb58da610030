static_resources:
  listeners:
    - name: headgate/external/beside
      address:
        socket_address: {address: "::1", port_value: 9292}
      filter_chains:
        - filters:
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
                    listener: external/beside
                    cluster:
                      bootstrap: ["10.0.0.1:9093"]
                      tls: {}
                    sidecar: {broker: "10.0.0.1:9093", brokers: "{host}:9292"}
            - name: envoy.filters.network.tcp_proxy
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy
                stat_prefix: headgate/external/beside
                cluster: headgate/main
                idle_timeout: 0s
                upstream_connect_mode: ON_DOWNSTREAM_DATA
                max_early_data_bytes: 1048576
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
      transport_socket:
        name: envoy.transport_sockets.tls
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
          common_tls_context:
            tls_params:
              tls_minimum_protocol_version: TLSv1_2
              tls_maximum_protocol_version: TLSv1_3
              ecdh_curves: [X25519, P-256, P-384, P-521]
              signature_algorithms:
                - ecdsa_secp256r1_sha256
                - rsa_pss_rsae_sha256
                - rsa_pkcs1_sha256
                - ecdsa_secp384r1_sha384
                - rsa_pss_rsae_sha384
                - rsa_pkcs1_sha384
                - ecdsa_secp521r1_sha512
                - rsa_pss_rsae_sha512
                - rsa_pkcs1_sha512
                - ed25519
            validation_context:
              trusted_ca: {filename: /etc/ssl/certs/ca-certificates.crt}
          max_session_keys: 0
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
