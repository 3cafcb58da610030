package policy

import (
	"encoding/base64"
	"maps"
	"slices"

	"github.com/headgate/headgate/policy/placement"
)

// Catalog is a policy applied to a snapshot of a cluster. It translates the topic names and IDs that clients use to source
// topics and back. It is immutable, and looking up a topic that exists allocates nothing.
type Catalog struct {
	Policy *Policy
	// Cluster is nil until the directory has reached the cluster.
	Cluster *Cluster
	// Unroutable lists the brokers that the listener has no address for.
	Unroutable []int32
	// Paths and Traffic are nil unless the policy has a topology and a view of the zones has been applied.
	Paths   *placement.Map
	Traffic *placement.Traffic

	byName, bySource map[topicKey]*Topic
	// byID has several topics for one id where virtual topics overlap.
	byID map[TopicID][]*Topic
	// sourceByID has the published sources, and on a transparent listener all the cluster's topics.
	sourceByID map[TopicID]string
	// anyBySourceID has one of the topics that lead to each published source.
	anyBySourceID map[TopicID]*Topic
}

type topicKey struct {
	virtual *VirtualTopic
	name    string
}

// NewCatalog indexes every topic of the cluster that the policy publishes.
func NewCatalog(p *Policy, cluster *Cluster) *Catalog {
	c := &Catalog{
		Policy: p, Cluster: cluster,
		byName: map[topicKey]*Topic{}, bySource: map[topicKey]*Topic{}, byID: map[TopicID][]*Topic{}, sourceByID: map[TopicID]string{},
		anyBySourceID: map[TopicID]*Topic{},
	}
	if cluster == nil {
		return c
	}
	if p.Authentication == AtBroker {
		for source, id := range cluster.Topics {
			c.sourceByID[id] = source
		}
	}
	sources := slices.Sorted(maps.Keys(cluster.Topics))
	for _, v := range p.topics {
		first, _ := slices.BinarySearch(sources, v.source.stem)
		for _, source := range sources[first:] {
			if !matches(v.source, source) {
				break
			}
			c.add(v, source)
		}
	}
	for _, broker := range cluster.Brokers {
		if _, _, ok := p.Routing.Advertise(broker.ID, broker.Host, placement.Path{}); !ok {
			c.Unroutable = append(c.Unroutable, broker.ID)
		}
	}
	return c
}

// ClusterID is empty until the cluster has been reached.
func (c *Catalog) ClusterID() string {
	if c.Cluster == nil {
		return ""
	}
	return c.Cluster.ID
}

func (c *Catalog) add(v *VirtualTopic, source string) {
	name, ok := v.nameOf(source)
	if !ok {
		return
	}
	// The two names share one allocation, so that a lookup by one brings the other into the processor's cache.
	both := source + name
	source, name = both[:len(source)], both[len(source):]
	t := &Topic{Name: name, Source: source, SourceID: c.Cluster.Topics[source], Virtual: v, Indexed: true}
	t.ID = t.PublicID(t.SourceID)
	c.byName[topicKey{v, name}] = t
	c.bySource[topicKey{v, source}] = t
	if t.ID != (TopicID{}) {
		c.byID[t.ID] = append(c.byID[t.ID], t)
		c.sourceByID[t.SourceID] = source
		c.anyBySourceID[t.SourceID] = t
	}
}

// ByName returns the topic that name means for s, whether or not its source exists. It returns nil if s lacks that access.
func (c *Catalog) ByName(s *Subscription, access Access, name []byte) *Topic {
	v := find(&s.byName, access, name)
	if v == nil {
		return nil
	}
	if t := c.byName[topicKey{v, string(name)}]; t != nil {
		return t
	}
	t := &Topic{Name: string(name), Virtual: v}
	var ok bool
	t.Source, ok = v.sourceOf(t.Name)
	if !ok {
		return nil
	}
	return t
}

// ByID returns the topic that id means for s, or nil if s lacks that access. An ID is known only if the listener publishes it to
// some subscription. So a client cannot distinguish the ID of an unpublished topic, or of a renamed source, from one that does
// not exist.
func (c *Catalog) ByID(s *Subscription, access Access, id TopicID) (t *Topic, known bool) {
	published := c.byID[id]
	for _, t := range published {
		if find(&s.byName, access, t.Name) == t.Virtual {
			return t, true
		}
	}
	return nil, len(published) > 0
}

// PublishedName returns the name of the virtual topic that the listener publishes, to any subscription, under exactly that name or
// ID. Otherwise it returns "", so the result never holds text that a client chose.
func (c *Catalog) PublishedName(byID bool, nameOrID []byte) string {
	name := string(nameOrID)
	if byID {
		published := c.byID[TopicID(nameOrID)]
		if len(published) == 0 {
			return ""
		}
		name = published[0].Name
	}
	if v := c.Policy.topics[name]; v != nil {
		return v.Name()
	}
	return ""
}

// NameOf gives the name under which the listener publishes a topic id, or else the id as Kafka's tools write it.
func (c *Catalog) NameOf(id TopicID) string {
	if published := c.byID[id]; len(published) > 0 {
		return published[0].Name
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// BySource returns the topic under which s produces to or consumes a source, or nil.
func (c *Catalog) BySource(s *Subscription, direction Access, source string) *Topic {
	v := find(&s.bySource, direction, source)
	if v == nil {
		return nil
	}
	if t := c.bySource[topicKey{v, source}]; t != nil {
		return t
	}
	name, ok := v.nameOf(source)
	if !ok {
		return nil
	}
	return c.ByName(s, direction, []byte(name))
}

// BySourceID is BySource for a source known only by its id.
func (c *Catalog) BySourceID(s *Subscription, direction Access, id TopicID) *Topic {
	source, ok := c.sourceByID[id]
	if !ok {
		return nil
	}
	return c.BySource(s, direction, source)
}

// Partitions returns the partition count of a source topic, which it finds by ID if source is empty.
func (c *Catalog) Partitions(source string, id TopicID) (count int, exists bool) {
	if source == "" {
		source = c.sourceByID[id]
	}
	_, exists = c.Cluster.Topics[source]
	return c.Cluster.Partitions[source], exists
}
