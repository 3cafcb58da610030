package placement

import (
	"time"

	"github.com/headgate/headgate/api"
)

// startupHoldDown replaces the hold-down while no other zone is serving, as when a whole group starts. It lets zones that start
// together see each other before any of them is preferred.
const startupHoldDown = 3 * time.Second

// Check is the result of Envoy's health checks of one host.
type Check struct {
	*api.Peer
	// Done is false until the first round of checks is over.
	Done bool
	// Addresses counts the host's addresses. Serving and Returning count those that answered with that state.
	Addresses, Serving, Returning int
}

func (c Check) state() State {
	switch {
	case !c.Done:
		return Unchecked
	case c.Serving > 0:
		return Serving
	case c.Returning > 0:
		return Returning
	}
	return Down
}

// Watch turns one gateway's health checks into its view, and into the state that it reports to other gateways' checks.
//
// A zone times its own hold-down, and reports when that is over. If each gateway timed the other zones instead, one that started
// during a hold-down would not know of it, and would disagree with the rest.
type Watch struct {
	zones        map[string]State
	holdDownOver bool
	// holdDownEnd is zero until the hold-down has begun.
	holdDownEnd time.Time
	// anyCheckSucceeded shows that this gateway's health checks work at all.
	anyCheckSucceeded bool
}

// checkSummary sums up one round of health checks, as seen from one zone.
type checkSummary struct {
	// otherZones counts the other zones that have gateways. Of those, answering counts the ones that are up, and serving the
	// ones that are serving.
	otherZones, answering, serving int
	// ownState is the state of the gateway's own zone. ownAddresses counts its addresses, and ownAnswering those that are up.
	ownState                   State
	ownAddresses, ownAnswering int
}

// Observe takes one round of health checks by a gateway in the zone own. It returns the view, and the state to report to others.
func (w *Watch) Observe(t *Topology, own string, ready bool, checks []Check, now time.Time) (view View, answer State) {
	view = View{Own: own, Zones: make(map[string]State, len(t.Zones))}
	for _, check := range checks {
		view.Peers = append(view.Peers, Peer{
			Zone: check.GetZone(), Host: check.GetHost(), ID: check.GetId(), Hidden: check.GetHidden(), State: check.state(),
		})
		w.anyCheckSucceeded = w.anyCheckSucceeded || check.state().isReachable()
	}
	c := w.summarize(t, view, checks)
	// With two zones, neither can tell which one is cut off. With more, it is the one that reaches none of the others.
	seesNoOtherZone := c.answering == 0 && c.otherZones >= 2
	switch {
	case !w.anyCheckSucceeded, seesNoOtherZone && (c.ownState == Serving || c.ownAddresses > 1 && c.ownAnswering <= 1):
		view.Trust = CutOff // another gateway of this zone still reaches other zones, or not even those gateways answer
	case c.answering == 0:
		view.Trust = Alone
	}
	switch {
	case !ready:
		w.resetHoldDown()
		answer = Down
	case t.Zone(own) == nil:
	case seesNoOtherZone:
		w.resetHoldDown()
		answer = Returning
	default:
		w.updateHoldDown(t, c, now)
		if !w.holdDownOver {
			answer = Returning
		}
	}
	if t.Zone(own) != nil {
		view.Zones[own] = min(view.Zones[own], answer) // a load balancer may not let a gateway reach itself
	}
	w.zones = view.Zones
	return view, answer
}

// summarize fills in the state of the view's zones. A zone whose hosts have not been checked yet keeps its previous state.
func (w *Watch) summarize(t *Topology, view View, checks []Check) checkSummary {
	c := checkSummary{ownState: Down}
	for _, zone := range t.Zones {
		found, hasGateways := Down, false
		for _, check := range checks {
			if check.GetZone() != zone.Name {
				continue
			}
			hasGateways = true
			found = min(found, check.state())
			if zone.Name == view.Own {
				c.ownAddresses += check.Addresses
				c.ownAnswering += check.Serving + check.Returning
			}
		}
		view.Zones[zone.Name] = found
		if found == Unchecked {
			view.Zones[zone.Name] = w.zones[zone.Name]
		}
		switch state := view.StateOf(&zone); {
		case zone.Name == view.Own:
			c.ownState = found
		case state == Serving:
			c.serving++
			fallthrough
		case state.isReachable():
			c.answering++
			fallthrough
		case hasGateways:
			c.otherZones++
		}
	}
	return c
}

// updateHoldDown starts or advances the hold-down of the gateway's own zone. The hold-down also ends if another gateway of the
// zone is already serving.
func (w *Watch) updateHoldDown(t *Topology, c checkSummary, now time.Time) {
	if w.holdDownEnd.IsZero() {
		w.holdDownEnd = now.Add(t.HoldDown)
	}
	if soon := now.Add(startupHoldDown); c.serving == 0 && soon.Before(w.holdDownEnd) {
		w.holdDownEnd = soon
	}
	w.holdDownOver = w.holdDownOver || c.ownState == Serving || !now.Before(w.holdDownEnd)
}

func (w *Watch) resetHoldDown() {
	w.holdDownOver = false
	w.holdDownEnd = time.Time{}
}
