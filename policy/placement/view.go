package placement

import (
	"maps"
	"slices"
)

// State is how a zone or a host stands. Of two states, the lower is the better to send clients to.
type State uint8

// The states.
const (
	Serving State = iota
	// Returning answers, and has not yet been back for the hold-down.
	Returning
	// Drained answers, and the configuration keeps brokers away from it. Only a zone has this state.
	Drained
	// Unchecked has not had its first health check. Only a host has this state.
	Unchecked
	Down
)

func (s State) String() string {
	return [...]string{Serving: "serving", Returning: "returning", Drained: "drained", Unchecked: "unchecked", Down: "down"}[s]
}

func (s State) answers() bool { return s < Unchecked }

// Peer is one host behind which a zone has gateways.
type Peer struct {
	Zone, Host string
	// ID names the gateway that joined under the host, if one did.
	ID string
	// Hidden keeps the host from clients.
	Hidden bool
	State  State
}

// Trust is how far a gateway may believe its own health checks.
type Trust uint8

// The degrees of trust.
const (
	// Connected sees another zone, so one that it does not see is gone.
	Connected Trust = iota
	// Alone sees no other zone. It stands in only for brokers that it has reached since.
	Alone
	// CutOff has reason to think that the fault is its own. It names every broker's own zone.
	CutOff
)

// View is the group as one gateway sees it. Without Zones, all of them serve. It never changes once built.
type View struct {
	// Own is the gateway's zone.
	Own   string
	Zones map[string]State
	Peers []Peer
	Trust Trust
}

// Equal reports whether two views lead to the same answers.
func (v View) Equal(other View) bool {
	return v.Own == other.Own && v.Trust == other.Trust && maps.Equal(v.Zones, other.Zones) && slices.Equal(v.Peers, other.Peers)
}

// StateOf is how a configured zone stands.
func (v View) StateOf(zone *Zone) State {
	if state := v.Zones[zone.Name]; !zone.Drained || !state.answers() {
		return state
	}
	return Drained
}

// gatewayFor picks the host through which a zone carries a broker. It is empty if the zone has none.
func (v View) gatewayFor(brokerID int32, zone string) string {
	var best *Peer
	// Whether it is returning is the zone's affair, and moves no broker within it.
	rank := func(p *Peer) State { return max(p.State, Returning) }
	for i := range v.Peers {
		switch p := &v.Peers[i]; {
		case p.Zone != zone || p.Hidden:
		case best == nil, rank(p) < rank(best), rank(p) == rank(best) && byAffinity(brokerID, p.Host, best.Host) < 0:
			best = p
		}
	}
	if best == nil {
		return ""
	}
	return best.Host
}
