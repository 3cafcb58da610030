package fleet

import (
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
	f.forgetOldLosses()
	members := map[string][]xds.Member{}
	add := func(m member) {
		source, _, _ := net.SplitHostPort(m.address) // empty on a Unix socket
		members[m.group] = append(members[m.group], xds.Member{ID: m.id, Zone: m.zone, Host: m.host, Source: source})
	}
	for l := range f.lines {
		add(l.member)
	}
	for _, l := range f.lost {
		add(l.member)
	}
	if err := f.server.SetMembers(members); err != nil {
		f.log.Error("the gateways cannot be told of each other", "error", err)
	}
}

// memberLeft tells of it now, and again when it is forgotten.
func (f *Fleet) memberLeft() {
	f.tellMembers()
	time.AfterFunc(missedFor+time.Second, f.tellMembers)
}
