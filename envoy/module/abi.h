// The part of Envoy's dynamic module ABI, v0.2.0, that the filter calls. Envoy's own binary defines these functions.
// They are weak, so that the package also links without it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  char *ptr;
  size_t length;
} buffer;

// Envoy's pointers are opaque, and as integers they cost no pointer check.
typedef uintptr_t handle;

#define WEAK __attribute__((weak))

WEAK uint32_t envoy_dynamic_module_callback_get_concurrency(void);
WEAK bool envoy_dynamic_module_callback_is_validation_mode(void);

WEAK uint32_t envoy_dynamic_module_callback_network_filter_get_worker_index(handle filter);
WEAK bool envoy_dynamic_module_callback_network_filter_get_local_address(handle filter, buffer *ip, uint32_t *port);
WEAK bool envoy_dynamic_module_callback_network_filter_get_remote_address(handle filter, buffer *ip, uint32_t *port);
WEAK bool envoy_dynamic_module_callback_network_filter_get_direct_remote_address(handle filter, buffer *ip, uint32_t *port);
WEAK bool envoy_dynamic_module_callback_network_get_filter_state_bytes(handle filter, buffer key, buffer *value);
WEAK bool envoy_dynamic_module_callback_network_filter_get_requested_server_name(handle filter, buffer *name);
WEAK bool envoy_dynamic_module_callback_network_filter_get_ssl_subject(handle filter, buffer *subject);
WEAK size_t envoy_dynamic_module_callback_network_filter_get_ssl_uri_sans_size(handle filter);
WEAK bool envoy_dynamic_module_callback_network_filter_get_ssl_uri_sans(handle filter, buffer *names);
WEAK size_t envoy_dynamic_module_callback_network_filter_get_ssl_dns_sans_size(handle filter);
WEAK bool envoy_dynamic_module_callback_network_filter_get_ssl_dns_sans(handle filter, buffer *names);
WEAK bool envoy_dynamic_module_callback_network_filter_get_attribute_string(handle filter, int attribute, buffer *value);
WEAK bool envoy_dynamic_module_callback_network_filter_get_cluster_host_count(handle filter, buffer cluster, uint32_t priority,
                                                                              size_t *total, size_t *healthy, size_t *degraded);
WEAK bool envoy_dynamic_module_callback_network_set_filter_state_typed(handle filter, buffer key, buffer value);

WEAK size_t envoy_dynamic_module_callback_network_filter_get_read_buffer_chunks_size(handle filter);
WEAK bool envoy_dynamic_module_callback_network_filter_get_read_buffer_chunks(handle filter, handle chunks);
WEAK bool envoy_dynamic_module_callback_network_filter_drain_read_buffer(handle filter, size_t length);
WEAK bool envoy_dynamic_module_callback_network_filter_prepend_read_buffer(handle filter, buffer data);
WEAK void envoy_dynamic_module_callback_network_filter_inject_read_data(handle filter, buffer data, bool end);

WEAK size_t envoy_dynamic_module_callback_network_filter_get_write_buffer_chunks_size(handle filter);
WEAK bool envoy_dynamic_module_callback_network_filter_get_write_buffer_chunks(handle filter, handle chunks);
WEAK bool envoy_dynamic_module_callback_network_filter_drain_write_buffer(handle filter, size_t length);
WEAK bool envoy_dynamic_module_callback_network_filter_prepend_write_buffer(handle filter, buffer data);
WEAK void envoy_dynamic_module_callback_network_filter_inject_write_data(handle filter, buffer data, bool end);

WEAK bool envoy_dynamic_module_callback_network_filter_read_enabled(handle filter);
WEAK int envoy_dynamic_module_callback_network_filter_read_disable(handle filter, bool disable);
WEAK uint32_t envoy_dynamic_module_callback_network_filter_get_buffer_limit(handle filter);
WEAK void envoy_dynamic_module_callback_network_filter_set_buffer_limits(handle filter, uint32_t limit);
WEAK void envoy_dynamic_module_callback_network_filter_disable_close(handle filter, bool disable);
WEAK void envoy_dynamic_module_callback_network_filter_close(handle filter, int how);

WEAK handle envoy_dynamic_module_callback_network_filter_scheduler_new(handle filter);
WEAK void envoy_dynamic_module_callback_network_filter_scheduler_commit(handle scheduler, uint64_t event);
WEAK void envoy_dynamic_module_callback_network_filter_scheduler_delete(handle scheduler);

WEAK bool envoy_dynamic_module_callback_listener_filter_get_direct_remote_address(handle filter, buffer *ip, uint32_t *port);
WEAK int64_t envoy_dynamic_module_callback_listener_filter_get_socket_fd(handle filter);
WEAK bool envoy_dynamic_module_callback_listener_filter_get_local_address(handle filter, buffer *ip, uint32_t *port);
WEAK bool envoy_dynamic_module_callback_listener_filter_is_local_address_restored(handle filter);
WEAK bool envoy_dynamic_module_callback_listener_filter_restore_local_address(handle filter, buffer ip, uint32_t port, bool is_ipv6);
WEAK void envoy_dynamic_module_callback_listener_filter_use_original_dst(handle filter, bool use);
