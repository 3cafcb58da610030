package fleet

import (
	"cmp"
	"net"
	"time"

	"github.com/headgate/headgate/xds"
)

// tellMembers hands the server the gateways that have a line or lately had one. Every gateway has a line to every
// control plane, so they all come to the same list, whichever of them feeds its Envoy. A gateway whose line broke stays
// on it: whether that one is dead, or only cut off from here, is for its peers' health checks to say.
func (f *Fleet) tellMembers() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if time.Now().Before(f.gathered) {
		return
	}
	if err := f.server.SetMembers(f.members()); err != nil {
		f.log.Error("the gateways cannot be told of each other", "error", err)
	}
}

// members is by group. The caller holds the mutex.
func (f *Fleet) members() map[string][]xds.Member {
	members, inUse := map[string][]xds.Member{}, map[[2]string]bool{}
	add := func(m member, live bool) {
		source, _, _ := net.SplitHostPort(m.address) // empty on a Unix socket
		// A lost gateway's address may have gone to a new one, in another zone.
		if host := [2]string{m.group, cmp.Or(m.host, source)}; live || !inUse[host] {
			inUse[host] = live
			members[m.group] = append(members[m.group], xds.Member{ID: m.id, Zone: m.zone, Host: m.host, Source: source})
		}
	}
	for l := range f.lines {
		add(l.member, true)
	}
	now := time.Now()
	for _, d := range f.departures.current("", now) {
		if !d.gone(now) {
			add(d.member, false)
		}
	}
	return members
}

// recount tells a group's lines how many gateways it has. One of them may have several lines. The caller holds the mutex.
func (f *Fleet) recount(group string) {
	var lines []*line
	ids := map[string]bool{}
	for l := range f.lines {
		if l.group == group {
			lines, ids[l.id] = append(lines, l), true
		}
	}
	for _, l := range lines {
		l.gateways.Store(uint32(len(ids)))
		select {
		case l.resized <- struct{}{}:
		default:
		}
	}
}

// memberLeft tells of it now, and again when it counts as gone.
func (f *Fleet) memberLeft() {
	f.tellMembers()
	time.AfterFunc(missedFor+time.Second, f.tellMembers)
}
