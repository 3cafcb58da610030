package policy

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
)

// MaxTopicName is Kafka's limit on the length of a topic's name.
const MaxTopicName = 249

// InternalPrefix starts the name of every topic that is internal to Kafka. A prefix never matches such a name.
const InternalPrefix = "__"

var internalTopics = []string{
	"__cluster_metadata", "__consumer_offsets", "__remote_log_metadata", "__share_group_state", "__transaction_state",
}

// TopicID is Kafka's id for a topic.
type TopicID = [16]byte

// VirtualTopic publishes a source topic, or all that share a prefix, under a name.
type VirtualTopic struct {
	name, source pattern
	configured   string
	offers       [directions]bool
	converts     [directions]bool
	quotas       [directions]Quota
	needsAllAcks bool
}

// Name is the name as it is configured, with its star if it has one.
func (v *VirtualTopic) Name() string { return v.configured }

// Quota is the rate at which each subscription may produce or consume.
func (v *VirtualTopic) Quota(direction Access) Quota { return v.quotas[direction] }

// NeedsAllAcks says that a write must ask for acks=all.
func (v *VirtualTopic) NeedsAllAcks() bool { return v.needsAllAcks }

func compileVirtualTopic(name string, spec *api.PolicyTopic, at location) *VirtualTopic {
	v := &VirtualTopic{
		configured: name,
		quotas: [directions]Quota{
			Produce: compileQuota(spec.GetProduce().GetQuota(), at.at("produce", "quota")),
			Consume: compileQuota(spec.GetConsume().GetQuota(), at.at("consume", "quota")),
		},
		converts: [directions]bool{Converts(spec, Produce), Converts(spec, Consume)},
		name:     parsePattern(name),
		source:   parsePattern(spec.GetSource()),
		offers:   [directions]bool{Produce: spec.GetProduce() != nil, Consume: spec.GetConsume() != nil},
	}
	acks := spec.GetProduce().GetAcks()
	v.needsAllAcks = acks == "all"
	if !v.needsAllAcks && acks != "" {
		at.at("produce", "acks").report("%q cannot be required; write acks: all, or leave it out", acks)
	}
	const rule = "use up to 249 letters, digits, dots, underscores and hyphens, and at most a trailing star"
	if !isValidPattern(v.name) {
		at.report("%q is not a topic name: %s", name, rule)
	}
	switch source := at.at("source"); {
	case !isValidPattern(v.source):
		source.report("%q is not a topic name: %s", spec.GetSource(), rule)
	case v.name.prefix != v.source.prefix:
		source.report("the name %q and the source %q must both end in a star, or neither", name, spec.GetSource())
	case slices.Contains(internalTopics, v.source.stem):
		source.report("%q is one of Kafka's internal topics, which are never published", spec.GetSource())
	case v.source.prefix && strings.HasPrefix(v.source.stem, InternalPrefix):
		source.report("a prefix never matches names that start with %q; publish each such topic by its name", InternalPrefix)
	}
	if !v.offers[Produce] && !v.offers[Consume] {
		at.report("virtual topic %q offers nothing; add produce: {}, consume: {} or both", name)
	}
	return v
}

// sourceOf maps a name that v matches to its source. It reports false if a prefix would lead to an invalid or internal topic.
func (v *VirtualTopic) sourceOf(name string) (string, bool) {
	source := v.source.stem + name[len(v.name.stem):]
	return source, v.publishes(name, source)
}

// nameOf is the inverse of sourceOf.
func (v *VirtualTopic) nameOf(source string) (string, bool) {
	name := v.name.stem + source[len(v.source.stem):]
	return name, v.publishes(name, source)
}

func (v *VirtualTopic) publishes(name, source string) bool {
	return isValidTopicName(name) && isValidTopicName(source) && (!v.source.prefix || !strings.HasPrefix(source, InternalPrefix))
}

// Topic is one topic, with the name and ID that clients see and those that the cluster has.
type Topic struct {
	Name, Source string
	// ID and SourceID are zero while the directory does not know the source.
	ID, SourceID TopicID
	Virtual      *VirtualTopic
	// Indexed says that the topic belongs to a catalog. Otherwise it was built for one lookup, of a name that a client may have
	// invented.
	Indexed bool
}

// PublicID returns the ID that clients see for the topic when its source has sourceID.
//
// Clients keep these IDs across gateways and releases, so the function must never change.
func (t *Topic) PublicID(sourceID TopicID) TopicID {
	if t.Name == t.Source || sourceID == (TopicID{}) {
		return sourceID
	}
	if sourceID == t.SourceID && t.ID != (TopicID{}) {
		return t.ID
	}
	sum := sha256.Sum256(slices.Concat([]byte("headgate topic id\x00"), sourceID[:], []byte(t.Name)))
	id := TopicID(sum[:16])
	// Kafka's own ids are version 4 UUIDs. Marking ours as version 8 keeps them apart from those and from reserved ones.
	id[6] = id[6]&0x0f | 0x80
	id[8] = id[8]&0x3f | 0x80
	return id
}

func isValidPattern(p pattern) bool {
	if p.prefix {
		return isValidTopicName(p.stem + "x")
	}
	return isValidTopicName(p.stem)
}

func isValidTopicName(name string) bool {
	return name != "" && name != "." && name != ".." && len(name) <= MaxTopicName && onlyWordCharacters(name, "._-")
}

func onlyWordCharacters(s, punctuation string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool {
		word := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		return !word && !strings.ContainsRune(punctuation, r)
	})
}
