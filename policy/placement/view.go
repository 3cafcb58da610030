package placement

import (
	"maps"
	"slices"
)

// State is the health of a zone or a host. Clients are sent to the lowest state that is available.
type State uint8

// The states.
const (
	Serving State = iota
	// Returning is up, but has not been up for the whole hold-down yet.
	Returning
	// Drained is up, but the configuration keeps brokers away from it. Only a zone has this state.
	Drained
	// Unchecked has not had its first health check. Only a host has this state.
	Unchecked
	Down
)

func (s State) String() string {
	return [...]string{Serving: "serving", Returning: "returning", Drained: "drained", Unchecked: "unchecked", Down: "down"}[s]
}

func (s State) isReachable() bool { return s < Unchecked }

// Peer is a host name or address that leads to one or more of a zone's gateways.
type Peer struct {
	Zone, Host string
	// ID names the gateway that joined under the host, if one did.
	ID string
	// Hidden says that the host is never advertised to clients.
	Hidden bool
	State  State
}

// Trust says how far a gateway can rely on its own health checks.
type Trust uint8

// The degrees of trust.
const (
	// Connected means that the gateway reaches another zone, so a zone that it cannot reach is down.
	Connected Trust = iota
	// Alone means that it reaches no other zone. It is a standby only for the brokers that it has reached since.
	Alone
	// CutOff means that the failure is probably the gateway's own. It advertises every broker through the broker's own zone.
	CutOff
)

// View is the state of a group as one gateway sees it. If Zones is nil, all zones are serving. It is immutable.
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

// StateOf returns the state of a configured zone.
func (v View) StateOf(zone *Zone) State {
	if state := v.Zones[zone.Name]; !zone.Drained || !state.isReachable() {
		return state
	}
	return Drained
}

// gatewayFor picks the host in a zone through which a broker is advertised. It returns "" if the zone has none.
func (v View) gatewayFor(brokerID int32, zone string) string {
	var best *Peer
	// Returning matters only between zones. Within one it ranks as Serving, so that it moves no broker.
	rank := func(p *Peer) State { return max(p.State, Returning) }
	for i := range v.Peers {
		switch p := &v.Peers[i]; {
		case p.Zone != zone || p.Hidden:
		case best == nil, rank(p) < rank(best), rank(p) == rank(best) && compareAffinity(brokerID, p.Host, best.Host) < 0:
			best = p
		}
	}
	if best == nil {
		return ""
	}
	return best.Host
}
