package placement

import (
	"maps"
	"slices"

	"github.com/headgate/headgate/api"
)

// Topic says which brokers have a source topic's replicas.
type Topic struct {
	Name string
	// MinInSync is its min.insync.replicas, or 0 if that is not known.
	MinInSync  int
	Partitions []Partition
}

// Partition lists brokers by id.
type Partition struct {
	ID               int32
	Replicas, InSync []int32
}

// withoutGateways returns the map that the other zones would compute if one zone's gateways were down.
func (m *Map) withoutGateways(zone string) *Map {
	view := View{Zones: map[string]State{}, Peers: m.view.Peers}
	maps.Copy(view.Zones, m.view.Zones)
	view.Zones[zone] = Down
	return NewMap(m.topology, view, m.brokers)
}

// withoutZone returns the map that would apply if both a zone's gateways and its brokers were down.
func (m *Map) withoutZone(zone string) *Map {
	left := slices.DeleteFunc(slices.Clone(m.brokers), func(b Broker) bool { return m.paths[b.ID].Home == zone })
	return NewMap(m.topology, m.withoutGateways(zone).view, left)
}

// lossOf says what would happen to a topic if a zone's brokers were lost. It returns nil if the topic would stay writable. Kafka
// counts replicas and not zones, so nothing else warns of this. A broker with no zone may be in any, and counts as lost.
func (m *Map) lossOf(topic Topic, zone string) *api.TopicLoss {
	outside := func(brokers []int32) (count int) {
		for _, id := range brokers {
			if home := m.Path(id).Home; home != zone && m.topology.Zone(home) != nil {
				count++
			}
		}
		return count
	}
	loss := &api.TopicLoss{Topic: topic.Name, MinInsyncReplicas: uint32(topic.MinInSync), Lagging: true}
	for _, p := range topic.Partitions {
		// A leader requires no more in-sync replicas than the partition has replicas.
		needed := max(1, min(topic.MinInSync, len(p.Replicas)))
		switch left := outside(p.InSync); {
		case left >= needed:
			continue
		case left == 0:
			loss.Offline = append(loss.Offline, p.ID)
		default:
			loss.Unwritable = append(loss.Unwritable, p.ID)
		}
		loss.Lagging = loss.GetLagging() && outside(p.Replicas) >= needed
	}
	if len(loss.GetOffline())+len(loss.GetUnwritable()) == 0 {
		return nil
	}
	return loss
}
