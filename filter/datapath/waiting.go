package datapath

import (
	"github.com/headgate/headgate/payload"
)

// waitingPartitions are those that a Fetch had to leave waiting for a registry, by topic. While they wait they ask for
// as little as they can. A broker fills its answer in the order of the request, and clients put first the partitions that
// gave them nothing, so a few that wait would otherwise leave no room for any other.
type waitingPartitions map[string]map[int32]bool

func (w *waitingPartitions) note(p *payload.Part, shown []byte) {
	name := p.Topic.Name
	switch {
	case p.Verdict == payload.Waiting:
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

// waitingIn returns the topic's partitions that would only wait again: while its rules have an error, or the registry has
// not been read since they waited. After that it forgets them, and they are fetched in full.
func (x *Transfer) waitingIn(r *route) map[int32]bool {
	if x.relay.waiting[r.Name] == nil {
		return nil
	}
	if rules, converts := x.rulesOf(r); !converts || rules != nil && rules.WaitError() == nil {
		delete(x.relay.waiting, r.Name)
	}
	return x.relay.waiting[r.Name]
}
