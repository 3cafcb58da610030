// Package clientip says which client IP addresses count as one for the limits on each address.
package clientip

import "net/netip"

// Address is a client's address as limits count it: an IPv4 address, or the /64 that one IPv6 host can fill.
type Address struct{ netip.Prefix }

// AddressOf returns what an IP address counts as.
func AddressOf(ip netip.Addr) Address {
	ip = ip.Unmap()
	network, _ := ip.Prefix(min(ip.BitLen(), 64)) // fails only for more bits than the address has
	return Address{network}
}
