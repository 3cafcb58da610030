package main

// #include "abi.h"
import "C"

import (
	"unsafe"

	"github.com/headgate/headgate/policy"
)

// certificate is zero for a client that has shown none.
func (h host) certificate() policy.Certificate {
	var subject C.buffer
	C.envoy_dynamic_module_callback_network_filter_get_ssl_subject(C.handle(h), &subject) //nolint:gocritic // it objects to code that cgo generates
	uris := make([]C.buffer, C.envoy_dynamic_module_callback_network_filter_get_ssl_uri_sans_size(C.handle(h)))
	if len(uris) > 0 {
		C.envoy_dynamic_module_callback_network_filter_get_ssl_uri_sans(C.handle(h), unsafe.SliceData(uris))
	}
	names := make([]C.buffer, C.envoy_dynamic_module_callback_network_filter_get_ssl_dns_sans_size(C.handle(h)))
	if len(names) > 0 {
		C.envoy_dynamic_module_callback_network_filter_get_ssl_dns_sans(C.handle(h), unsafe.SliceData(names))
	}
	return policy.Certificate{Subject: string(bytesOf(subject)), URIs: stringsOf(uris), DNSNames: stringsOf(names)}
}

func stringsOf(buffers []C.buffer) (texts []string) {
	for _, b := range buffers {
		texts = append(texts, string(bytesOf(b)))
	}
	return texts
}
