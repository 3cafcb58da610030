package console

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// addressText is a run of the characters that an address, with its port, zone or length, can have.
var addressText = regexp.MustCompile(`[\w.:/%\[\]-]+`)

// splitQuery takes an address out of a search. Of several, it takes a firewall's SRC=, and otherwise the first.
func splitQuery(query string) (rest string, network netip.Prefix) {
	words, chosen := strings.Fields(query), -1
	for i, word := range words {
		found, ok := findNetwork(word)
		if ok && (chosen < 0 || strings.HasPrefix(strings.ToUpper(word), "SRC=")) {
			chosen, network = i, found
		}
	}
	if chosen < 0 {
		return query, network
	}
	return strings.Join(slices.Delete(words, chosen, chosen+1), " "), network
}

// findNetwork reads an address as logs write it: after a key, in quotes or brackets, or as Java's host/address:port.
func findNetwork(word string) (netip.Prefix, bool) {
	for _, text := range addressText.FindAllString(word, -1) {
		text = strings.TrimRight(text, "./")
		_, afterKey, _ := strings.Cut(text, ":")
		afterSlash := text[strings.LastIndexByte(text, '/')+1:]
		for _, candidate := range []string{text, strings.TrimSuffix(text, ":"), strings.Trim(text, "[]"), afterSlash, afterKey} {
			if network, ok := parseNetwork(candidate); ok {
				return network, true
			}
		}
	}
	return netip.Prefix{}, false
}

// parseNetwork takes an address, with or without a port, or a range.
func parseNetwork(text string) (netip.Prefix, bool) {
	if network, err := netip.ParsePrefix(text); err == nil {
		const mappedBits = 96
		if network.Addr().Is4In6() && network.Bits() >= mappedBits {
			network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-mappedBits)
		}
		return network.Masked(), true
	}
	address, err := netip.ParseAddr(text)
	if withPort, portErr := netip.ParseAddrPort(text); portErr == nil {
		address, err = withPort.Addr(), nil
	}
	address = address.Unmap().WithZone("")
	return netip.PrefixFrom(address, address.BitLen()), err == nil
}
