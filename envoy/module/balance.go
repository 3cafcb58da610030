package main

// #include "abi.h"
import "C"

import (
	"fmt"
	"net/netip"
)

// balanceFilter names a listener filter whose setting is its listener's bootstrap address.
//
// Envoy balances each port of a listener by itself, and gives a port's first connection to the first worker. So a client
// with one connection to each broker would use one worker. This filter has Envoy pass every socket from a broker's port
// to the bootstrap port, whose balancer then counts them all.
const balanceFilter = "headgate.balance"

// balancer is that filter's configuration, and also stands for the filter on each socket.
type balancer struct{ bootstrap netip.AddrPort }

func newBalancer(setting string) (*balancer, error) {
	bootstrap, err := netip.ParseAddrPort(setting)
	if err != nil {
		return nil, fmt.Errorf("the setting of %s is not an IP address and port: %w", balanceFilter, err)
	}
	return &balancer{bootstrap}, nil
}

// handOver runs once on the broker's port, and again on the bootstrap port, where it does nothing.
func (b *balancer) handOver(socket C.handle) {
	var ip C.buffer
	var port C.uint32_t
	C.envoy_dynamic_module_callback_listener_filter_get_local_address(socket, &ip, &port) //nolint:gocritic // it objects to code that cgo generates
	// An address that is restored is the bootstrap port's, or one from a PROXY header.
	if uint16(port) == b.bootstrap.Port() || bool(C.envoy_dynamic_module_callback_listener_filter_is_local_address_restored(socket)) {
		return
	}
	address := b.bootstrap.Addr()
	C.envoy_dynamic_module_callback_listener_filter_restore_local_address(
		socket, bufferOf([]byte(address.String())), C.uint32_t(b.bootstrap.Port()), C.bool(address.Is6()))
	C.envoy_dynamic_module_callback_listener_filter_use_original_dst(socket, true)
}
