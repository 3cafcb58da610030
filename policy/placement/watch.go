package placement

import (
	"time"

	"github.com/headgate/headgate/api"
)

// grace is the hold-down while no other zone serves, as when a whole group starts. It lets zones that start together
// see each other before any of them is preferred.
const grace = 3 * time.Second

// Check is what Envoy's health checks have found behind one host.
type Check struct {
	*api.Peer
	// Done is false until the first round of checks is over.
	Done bool
	// Addresses is how many the host has, of which so many answered that they are serving, or returning.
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

// Watch turns one gateway's health checks into its view, and into its own answer to the checks of others.
//
// A zone times its own hold-down, and says in its answers when that is over. If each gateway timed the others instead,
// one that started during a hold-down would know nothing of it, and would disagree with the rest.
type Watch struct {
	zones  map[string]State
	serves bool
	// servesAt is the end of the hold-down, once that has begun.
	servesAt time.Time
	// sighted says that some check has succeeded, so checks can.
	sighted bool
}

// census sums up one round of checks, as seen from one zone.
type census struct {
	// elsewhere counts the other zones that have gateways, of which so many answer, and so many serve.
	elsewhere, answering, serving int
	// here is what the checks show of the own zone, which has so many addresses, of which so many answer.
	here                State
	addresses, siblings int
}

// Observe takes one round of checks by a gateway of the zone own. It returns the view, and what to answer others.
func (w *Watch) Observe(t *Topology, own string, ready bool, checks []Check, now time.Time) (view View, answer State) {
	view = View{Own: own, Zones: make(map[string]State, len(t.Zones))}
	for _, check := range checks {
		view.Peers = append(view.Peers, Peer{
			Zone: check.GetZone(), Host: check.GetHost(), ID: check.GetId(), Hidden: check.GetHidden(), State: check.state(),
		})
		w.sighted = w.sighted || check.state().answers()
	}
	c := w.count(t, view, checks)
	// Between two zones nobody can tell which is away. With more, it is the one that sees none of the others.
	outvoted := c.answering == 0 && c.elsewhere >= 2
	switch {
	case !w.sighted, outvoted && (c.here == Serving || c.addresses > 1 && c.siblings <= 1):
		view.Trust = CutOff // a sibling still sees the others, or not even the siblings answer
	case c.answering == 0:
		view.Trust = Alone
	}
	switch {
	case !ready:
		w.serves, w.servesAt, answer = false, time.Time{}, Down
	case t.Zone(own) == nil:
	case outvoted:
		w.serves, w.servesAt, answer = false, time.Time{}, Returning
	case !w.heldDown(t, c, now):
		answer = Returning
	}
	if t.Zone(own) != nil {
		view.Zones[own] = min(view.Zones[own], answer) // a balancer may not let a gateway reach itself
	}
	w.zones = view.Zones
	return view, answer
}

// count fills in the view's zones. One whose hosts have yet to be checked stays as it was.
func (w *Watch) count(t *Topology, view View, checks []Check) census {
	c := census{here: Down}
	for _, zone := range t.Zones {
		found, populated := Down, false
		for _, check := range checks {
			if check.GetZone() != zone.Name {
				continue
			}
			found, populated = min(found, check.state()), true
			if zone.Name == view.Own {
				c.addresses, c.siblings = c.addresses+check.Addresses, c.siblings+check.Serving+check.Returning
			}
		}
		view.Zones[zone.Name] = found
		if found == Unchecked {
			view.Zones[zone.Name] = w.zones[zone.Name]
		}
		switch state := view.StateOf(&zone); {
		case zone.Name == view.Own:
			c.here = found
		case state == Serving:
			c.serving++
			fallthrough
		case state.answers():
			c.answering++
			fallthrough
		case populated:
			c.elsewhere++
		}
	}
	return c
}

// heldDown reports whether the own zone has been back for long enough. A sibling that serves vouches for that.
func (w *Watch) heldDown(t *Topology, c census, now time.Time) bool {
	if w.servesAt.IsZero() {
		w.servesAt = now.Add(t.HoldDown)
	}
	if soon := now.Add(grace); c.serving == 0 && soon.Before(w.servesAt) {
		w.servesAt = soon
	}
	w.serves = w.serves || c.here == Serving || !now.Before(w.servesAt)
	return w.serves
}
