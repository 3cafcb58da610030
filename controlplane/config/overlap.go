package config

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

// UncoveredKeptIDs returns the entries of one keepIds list that the other list does not fully cover.
func UncoveredKeptIDs(entries, others []string) []string {
	kept := setOf(slices.DeleteFunc(slices.Clone(others), func(id string) bool { return !isValidKeptID(id) }))
	return slices.DeleteFunc(slices.Clone(entries), func(id string) bool {
		return slices.ContainsFunc(coveringEntries(id), func(wide string) bool { return kept[wide] })
	})
}

// coveringEntries lists every keepIds entry that covers this one: the entry itself, and each prefix of it with a star.
func coveringEntries(id string) []string {
	stem := strings.TrimSuffix(id, "*")
	entries := []string{id}
	for length := range len(stem) + 1 {
		entries = append(entries, stem[:length]+"*")
	}
	return entries
}

func isValidKeptID(id string) bool {
	return len(policy.CheckKeptIDs(map[string]*api.PolicySubscription{"": {KeepIds: []string{id}}})) == 0
}

// CommonNetworks lists the ranges that two allowFrom lists both allow. An empty list allows every address.
func CommonNetworks(a, b []string) (both []string) {
	first, second := networksIn(a), networksIn(b)
	for _, lists := range [][2]map[netip.Prefix]bool{{first, second}, {second, first}} {
		for network := range lists[0] {
			for bits := range network.Bits() + 1 {
				if lists[1][netip.PrefixFrom(network.Addr(), bits).Masked()] {
					both = append(both, network.String())
				}
			}
		}
	}
	slices.Sort(both)
	return slices.Compact(both)
}

// networksIn parses an allowFrom list, and skips its invalid entries.
func networksIn(written []string) map[netip.Prefix]bool {
	if len(written) == 0 {
		written = []string{"0.0.0.0/0", "::/0"}
	}
	networks := map[netip.Prefix]bool{}
	for _, text := range written {
		if network, err := policy.ParseNetwork(text); err == nil {
			networks[network] = true
		}
	}
	return networks
}

func setOf(entries []string) map[string]bool {
	set := make(map[string]bool, len(entries))
	for _, entry := range entries {
		set[entry] = true
	}
	return set
}
