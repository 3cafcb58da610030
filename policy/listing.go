package policy

// ListedSource is a source topic in a broker's list, with the topics under which a subscription uses it.
type ListedSource struct {
	Name []byte
	// ID may be zero.
	ID TopicID
	// These are set by [Catalog.FindListed], as [Catalog.BySource] would give them.
	Produced, Consumed *Topic

	guess *Topic
}

// FindListed looks up a few dozen sources together. A broker lists them in no order, so each step of a lookup misses the
// processor's cache. Each step therefore has a short loop of its own, in which those misses overlap.
func (c *Catalog) FindListed(s *Subscription, sources []ListedSource) {
	for i := range sources {
		sources[i].guess = c.anyBySourceID[sources[i].ID]
	}
	for i := range sources {
		if source := &sources[i]; source.guess != nil && len(source.guess.Source) != len(source.Name) {
			source.guess = nil
		}
	}
	for i := range sources {
		if source := &sources[i]; source.guess != nil && source.guess.Source != string(source.Name) {
			source.guess = nil
		}
	}
	for i := range sources {
		source := &sources[i]
		source.Produced = c.findListed(s, Produce, source)
		source.Consumed = c.findListed(s, Consume, source)
	}
}

func (c *Catalog) findListed(s *Subscription, direction Access, source *ListedSource) *Topic {
	granted := find(&s.bySource, direction, source.Name)
	switch {
	case granted == nil:
		return nil
	case source.guess != nil && source.guess.Virtual == granted:
		return source.guess
	}
	return c.BySource(s, direction, string(source.Name))
}
