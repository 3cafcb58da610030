node:
  id: dmz-1
  cluster: external
  metadata: {headgate.module: /usr/lib/libheadgate.so}
  locality: {zone: a}
static_resources:
  listeners:
    - name: headgate.join
      address:
        socket_address: {address: 127.0.0.1, port_value: 0}
      filter_chains:
        - filters:
            - name: envoy.filters.network.dynamic_modules
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.dynamic_modules.v3.DynamicModuleNetworkFilter
                dynamic_module_config:
                  do_not_close: true
                  module:
                    local: {filename: /usr/lib/libheadgate.so}
                filter_name: headgate.join
                filter_config:
                  "@type": type.googleapis.com/google.protobuf.StringValue
                  value: "{\"controlPlanes\":[\"localhost:9645\",\"[::1]:9645\"],\"cert\":\"/etc/headgate/gateway-external.pem\",\"key\":\"/etc/headgate/gateway-external.key\",\"ca\":\"/etc/headgate/ca.pem\",\"id\":\"dmz-1\",\"zone\":\"a\",\"group\":\"external\",\"adsDescriptor\":1023}"
                terminal_filter: true
      bind_to_port: false
  clusters:
    - name: headgate.control-plane
      type: STATIC
      connect_timeout: 5s
      load_assignment:
        cluster_name: headgate.control-plane
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    pipe: {path: /proc/self/fd/1023}
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config:
            http2_protocol_options:
              connection_keepalive: {interval: 10s, timeout: 10s}
  secrets:
    - name: headgate.system-ca
      validation_context:
        trusted_ca: {filename: /etc/ssl/certs/ca-certificates.crt}
dynamic_resources:
  lds_config:
    ads: {}
    initial_fetch_timeout: 0s
  cds_config:
    ads: {}
    initial_fetch_timeout: 0s
  ads_config:
    api_type: DELTA_GRPC
    grpc_services:
      - envoy_grpc:
          cluster_name: headgate.control-plane
          retry_policy:
            retry_back_off: {base_interval: "0.100s", max_interval: 2s}
    set_node_on_first_message_only: true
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
