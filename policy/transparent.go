package policy

import (
	"cmp"
	"slices"
)

// unpublished is the placeholder for topics that pass through a transparent listener and match no virtual topic.
var unpublished = &VirtualTopic{}

// Unlisted returns a topic of a transparent listener that ByName or ByID does not find. Requests for it still pass, under the
// quota of "*" if the subscription is granted that.
func (c *Catalog) Unlisted(s *Subscription, direction Access, name string, id TopicID) *Topic {
	return &Topic{Name: name, Source: name, ID: id, SourceID: id, Virtual: cmp.Or(find(&s.byName, direction, ""), unpublished)}
}

// Exists reports whether the directory of a transparent listener knows a topic id.
func (c *Catalog) Exists(id TopicID) bool { return c.sourceByID[id] != "" }

// HasNamedQuota reports whether the subscription's quota in that direction depends on which topic it uses.
func (s *Subscription) HasNamedQuota(direction Access) bool {
	return slices.ContainsFunc(s.byName[direction], func(entry patternEntry[*VirtualTopic]) bool {
		return entry.stem != "" && entry.value.Quota(direction).IsLimited()
	})
}
