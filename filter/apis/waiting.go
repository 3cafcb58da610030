package apis

import (
	"github.com/headgate/headgate/filter/policy"
	"github.com/headgate/headgate/filter/schema"
)

// waitingPartitions are those that a Fetch had to leave waiting for a registry, by topic. In an outage they then ask for
// as little as they can. A broker fills its answer in the order of the request, and clients put first the partitions that
// gave them nothing, so a few that wait would otherwise leave no room for any other.
type waitingPartitions map[string]map[int32]bool

func (w *waitingPartitions) note(p *schema.Part, shown []byte) {
	name := p.Topic.Name
	switch {
	case p.Verdict == schema.Waiting:
		if *w == nil {
			*w = waitingPartitions{}
		}
		if (*w)[name] == nil {
			(*w)[name] = map[int32]bool{}
		}
		(*w)[name][p.Partition] = true
	case len(shown) > 0:
		delete((*w)[name], p.Partition)
	}
}

// waitingIn is nil unless the topic's rules have a fault. A registry that is well soon answers, and one look then settles
// all that was fetched before it, so the more the better.
func (s *Session) waitingIn(t *policy.Topic) map[int32]bool {
	if s.waiting[t.Name] == nil {
		return nil
	}
	if rules, converts := s.rulesOf(t, policy.Consume); !converts || rules != nil && rules.Fault() == nil {
		delete(s.waiting, t.Name)
	}
	return s.waiting[t.Name]
}
