package policy

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
)

// IDNamespace starts every consumer group ID and transactional ID that the gateway has prefixed. Kafka stores committed offsets
// under these IDs, so it must never change.
const IDNamespace = "hg."

// IDPrefixOf returns the prefix of the named subscription's stored IDs, other than those in its keepIds.
func IDPrefixOf(subscription string) string { return IDNamespace + subscription + "." }

// StoredID is the consumer group or transactional id that Kafka sees when a client of s uses id.
func (s *Subscription) StoredID(id string) string {
	return s.IDPrefix([]byte(id)) + id
}

// IDPrefix is what StoredID puts before id.
func (s *Subscription) IDPrefix(id []byte) string {
	if _, kept := lookup(s.keptIDs, id); kept {
		return ""
	}
	return s.idPrefix
}

// ClientID is the inverse of StoredID. It reports false for an id that no client of s can reach.
func (s *Subscription) ClientID(stored string) (string, bool) {
	id := strings.TrimPrefix(stored, s.idPrefix)
	return id, s.StoredID(id) == stored
}

// ProducerID returns the ID under which an idempotent producer of s writes, whichever ID it was given or invented. It keeps the
// low 32 bits. Above them are 30 bits derived from the subscription's name, and a bit that no coordinator's IDs reach. Brokers
// recognise a retry by this ID, so the function must never change.
func (s *Subscription) ProducerID(id int64) int64 { return s.producerRange | int64(uint32(id)) }

func producerRangeOf(subscription string) int64 {
	sum := sha256.Sum256([]byte("headgate producer id\x00" + subscription))
	return 1<<62 | int64(binary.BigEndian.Uint32(sum[:])>>2)<<32
}

func compileKeptIDs(written []string) patternMap[struct{}] {
	entries := make([]patternEntry[struct{}], len(written))
	for i, id := range written {
		entries[i].pattern = parsePattern(id)
	}
	// An overlap within one list is harmless: the wider pattern stays.
	return newPatternMap(entries, func(_, _ patternEntry[struct{}]) {})
}

// CheckKeptIDs finds the keepIds through which one subscription could reach another's consumer groups or transactions.
func CheckKeptIDs(subscriptions map[string]*api.PolicySubscription) Problems {
	type owner struct {
		name string
		at   location
	}
	var problems Problems
	var entries []patternEntry[owner]
	for _, name := range slices.Sorted(maps.Keys(subscriptions)) {
		for i, id := range subscriptions[name].GetKeepIds() {
			at := location{problems: &problems}.at("subscriptions", name, "keepIds").index(i)
			switch p := parsePattern(id); {
			case id == "" || strings.Contains(p.stem, "*"):
				at.report("%q is not an id, nor a prefix with one trailing star", id)
			case matches(p, IDNamespace) || strings.HasPrefix(p.stem, IDNamespace):
				at.report("%q reaches into %q, where other subscriptions' ids are kept; use a narrower prefix", id, IDNamespace)
			default:
				entries = append(entries, patternEntry[owner]{p, owner{name, at}})
			}
		}
	}
	newPatternMap(entries, func(wide, narrow patternEntry[owner]) {
		if wide.value.name != narrow.value.name {
			narrow.value.at.report("%q overlaps %q of subscription %q; an id can belong to one subscription only",
				narrow.pattern, wide.pattern, wide.value.name)
		}
	})
	return problems
}
