system_version_info: "32c99528f66133931bdb7ae3"
resources:
  - name: headgate/main
    version: cc376763460682b43db25996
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
            tls_certificate_sds_secret_configs:
              - name: "headgate/main:certificate"
                sds_config:
                  ads: {}
                  initial_fetch_timeout: 0s
            validation_context_sds_secret_config:
              name: "headgate/main:ca"
              sds_config:
                ads: {}
                initial_fetch_timeout: 0s
          max_session_keys: 0
      upstream_connection_options:
        tcp_keepalive: {keepalive_probes: 4, keepalive_time: 60, keepalive_interval: 15}
  - name: "headgate/external/b2b@febdd6cc"
    version: a4ef6454f768715a8fb8aff2
    resource:
      "@type": type.googleapis.com/envoy.config.listener.v3.Listener
      name: "headgate/external/b2b@febdd6cc"
      address:
        socket_address: {address: "::", port_value: 9443, ipv4_compat: true}
      filter_chains:
        - filters:
            - name: headgate/external/b2b
              config_discovery:
                config_source:
                  ads: {}
                  initial_fetch_timeout: 0s
                type_urls:
                  - type.googleapis.com/envoy.extensions.filters.network.dynamic_modules.v3.DynamicModuleNetworkFilter
            - name: envoy.filters.network.tcp_proxy
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy
                stat_prefix: headgate/external/b2b
                cluster: headgate/main
                idle_timeout: 0s
                upstream_connect_mode: ON_DOWNSTREAM_DATA
                max_early_data_bytes: 1048576
          transport_socket:
            name: envoy.transport_sockets.tls
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext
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
                tls_certificate_sds_secret_configs:
                  - name: "headgate/external/b2b:certificate"
                    sds_config:
                      ads: {}
                      initial_fetch_timeout: 0s
          transport_socket_connect_timeout: 10s
      listener_filters:
        - name: envoy.filters.listener.dynamic_modules
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.listener.dynamic_modules.v3.DynamicModuleListenerFilter
            dynamic_module_config:
              do_not_close: true
              module:
                local: {filename: /usr/lib/libheadgate.so}
            filter_name: headgate.accept
            filter_config:
              "@type": type.googleapis.com/google.protobuf.StringValue
              value: external/b2b
        - name: envoy.filters.listener.proxy_protocol
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.listener.proxy_protocol.v3.ProxyProtocol
            allow_requests_without_proxy_protocol: true
        - name: envoy.filters.listener.tls_inspector
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.listener.tls_inspector.v3.TlsInspector
      listener_filters_timeout: 10s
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
  - name: "headgate/external/public@9c71f177"
    version: fa405fbabec656b2a786e723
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
            filter_name: headgate.accept
            filter_config:
              "@type": type.googleapis.com/google.protobuf.StringValue
              value: external/public
          filter_disabled:
            destination_port_range: {start: 9193, end: 9195}
        - name: envoy.filters.listener.proxy_protocol
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.listener.proxy_protocol.v3.ProxyProtocol
            allow_requests_without_proxy_protocol: true
          filter_disabled:
            destination_port_range: {start: 9193, end: 9195}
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
      listener_filters_timeout: 10s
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
  - name: headgate/external/b2b
    version: c176f9b82c19b9ed11646f98
    resource:
      "@type": type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig
      name: headgate/external/b2b
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.filters.network.dynamic_modules.v3.DynamicModuleNetworkFilter
        dynamic_module_config:
          do_not_close: true
          module:
            local: {filename: /usr/lib/libheadgate.so}
        filter_name: headgate
        filter_config:
          "@type": type.googleapis.com/google.protobuf.StringValue
          value: "{\"listener\":\"external/b2b\",\"cluster\":{\"bootstrap\":[\"10.0.0.1:9093\"],\"tls\":{\"ca\":{\"file\":\"/etc/headgate/ca.pem\"},\"cert\":{\"file\":\"/etc/headgate/gateway.pem\"},\"key\":{\"file\":\"/etc/headgate/gateway.key\"}},\"sasl\":{\"mechanism\":\"PLAIN\",\"username\":\"headgate\",\"password\":{\"env\":\"KAFKA_PASSWORD\"}}},\"sni\":{\"brokers\":\"b{id}.kafka.example.com:9092\"},\"security\":{\"connection\":{\"closeDelayMs\":\"0\",\"churnBudget\":\"-1\"}},\"proxyProtocol\":{\"trusted\":[\"10.0.0.0/24\"]},\"live\":true,\"socket\":\"a4ef6454f768715a8fb8aff2\"}"
  - name: headgate/external/public
    version: "752b40aa2f01d2a456396d1c"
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
          value: "{\"listener\":\"external/public\",\"cluster\":{\"bootstrap\":[\"10.0.0.1:9093\"]},\"ports\":{\"host\":\"127.0.0.1\",\"first\":9193,\"brokerIds\":\"1-2\"},\"security\":{\"connection\":{\"closeDelayMs\":\"0\",\"churnBudget\":\"-1\"}},\"proxyProtocol\":{\"trusted\":[\"10.0.0.0/24\"]},\"live\":true,\"socket\":\"fa405fbabec656b2a786e723\"}"
  - name: "headgate/external/b2b:certificate"
    version: "39e5c93ad937a8fc6351bff1"
    resource:
      "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.Secret
      name: "headgate/external/b2b:certificate"
      tls_certificate:
        certificate_chain: {inline_bytes: "L2V0Yy9oZWFkZ2F0ZS9nYXRld2F5LnBlbQ=="}
        private_key: {inline_bytes: "R0FURVdBWV9LRVk="}
  - name: "headgate/main:ca"
    version: "233ca4312bf14c6ef899dc20"
    resource:
      "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.Secret
      name: "headgate/main:ca"
      validation_context:
        trusted_ca: {inline_bytes: "L2V0Yy9oZWFkZ2F0ZS9jYS5wZW0="}
  - name: "headgate/main:certificate"
    version: "00ef6d5138b055668f46a2c4"
    resource:
      "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.Secret
      name: "headgate/main:certificate"
      tls_certificate:
        certificate_chain: {inline_bytes: "L2V0Yy9oZWFkZ2F0ZS9nYXRld2F5LnBlbQ=="}
        private_key: {inline_bytes: "L2V0Yy9oZWFkZ2F0ZS9nYXRld2F5LmtleQ=="}
