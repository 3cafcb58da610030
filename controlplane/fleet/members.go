package fleet

import (
	"cmp"
	"net"
	"time"

	"github.com/headgate/headgate/xds"
)

// publishMembers gives the ADS server the gateways that have a control stream or recently had one. Every gateway has a control
// stream to every control plane, so all control planes reach the same list, whichever of them serves its Envoy. A gateway whose
// stream broke stays on the list: its peers' health checks decide whether it is dead or only cut off from here.
func (f *Fleet) publishMembers() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if time.Now().Before(f.reconnectDeadline) {
		return
	}
	if err := f.server.SetMembers(f.members()); err != nil {
		f.log.Error("cannot publish the list of each group's gateways", "error", err)
	}
}

// members is by group. The caller holds the mutex.
func (f *Fleet) members() map[string][]xds.Member {
	members := map[string][]xds.Member{}
	inUse := map[[2]string]bool{} // by group and host
	add := func(m member, live bool) {
		source, _, _ := net.SplitHostPort(m.address) // empty on a Unix socket
		// A lost gateway's address may have gone to a new one, in another zone.
		if host := [2]string{m.group, cmp.Or(m.host, source)}; live || !inUse[host] {
			inUse[host] = live
			members[m.group] = append(members[m.group], xds.Member{ID: m.id, Zone: m.zone, Host: m.host, Source: source})
		}
	}
	for cs := range f.streams {
		add(cs.member, true)
	}
	now := time.Now()
	for _, d := range f.departures.prune("", now) {
		if !d.gone(now) {
			add(d.member, false)
		}
	}
	return members
}

// updateGroupSize tells a group's control streams how many gateways it has. One gateway may have several streams. The caller holds
// the mutex.
func (f *Fleet) updateGroupSize(group string) {
	var streams []*controlStream
	ids := map[string]bool{}
	for cs := range f.streams {
		if cs.group == group {
			streams = append(streams, cs)
			ids[cs.id] = true
		}
	}
	for _, cs := range streams {
		cs.gateways.Store(uint32(len(ids)))
		select {
		case cs.resized <- struct{}{}:
		default:
		}
	}
}

// memberLeft publishes the members now, and again when the gateway counts as gone.
func (f *Fleet) memberLeft() {
	f.publishMembers()
	time.AfterFunc(goneAfter+time.Second, f.publishMembers)
}
