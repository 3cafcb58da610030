system_version_info: "2f0c3efa73d4961d4f2327a3"
resources:
  - name: headgate/main
    version: ed6d48fa52417177e45574f7
    resource:
      "@type": type.googleapis.com/envoy.config.cluster.v3.Cluster
      name: headgate/main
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
            validation_context_sds_secret_config: {name: headgate.system-ca}
          max_session_keys: 0
      upstream_connection_options:
        tcp_keepalive: {keepalive_probes: 4, keepalive_time: 60, keepalive_interval: 15}
  - name: "headgate/external/beside@49e0a1c8"
    version: "30c55f4f1be8a964fcc6fdb7"
    resource:
      "@type": type.googleapis.com/envoy.config.listener.v3.Listener
      name: "headgate/external/beside@49e0a1c8"
      address:
        socket_address: {address: "::1", port_value: 9292}
      filter_chains:
        - filters:
            - name: headgate/external/beside
              config_discovery:
                config_source:
                  ads: {}
                  initial_fetch_timeout: 0s
                type_urls:
                  - type.googleapis.com/envoy.extensions.filters.network.dynamic_modules.v3.DynamicModuleNetworkFilter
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
  - name: headgate/external/beside
    version: "233143ffb078bffd33d59e16"
    resource:
      "@type": type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig
      name: headgate/external/beside
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.filters.network.dynamic_modules.v3.DynamicModuleNetworkFilter
        dynamic_module_config:
          do_not_close: true
          module:
            local: {filename: /usr/lib/libheadgate.so}
        filter_name: headgate
        filter_config:
          "@type": type.googleapis.com/google.protobuf.StringValue
          value: "{\"listener\":\"external/beside\",\"cluster\":{\"bootstrap\":[\"10.0.0.1:9093\"],\"tls\":{}},\"sidecar\":{\"broker\":\"10.0.0.1:9093\",\"brokers\":\"{host}:9292\"},\"live\":true,\"socket\":\"30c55f4f1be8a964fcc6fdb7\"}"
