package filter

import (
	"testing"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

func (w *world) suspend() {
	names := &api.PolicySubscription{}
	for _, c := range w.spec.Subscriptions["acme"].GetCredentials() {
		names.Credentials = append(names.Credentials, &api.PolicyCredential{Username: c.GetUsername(), Token: c.GetToken(), Certificate: c.GetCertificate()})
	}
	w.spec.Subscriptions, w.spec.Suspended = nil, map[string]*api.PolicySubscription{"acme": names}
	w.publish()
}

func TestASuspendedSubscriptionsClientIsRefusedUnderItsName(t *testing.T) {
	withCertificate := newWorld(t).credentials(&api.PolicyCredential{Certificate: uri("spiffe://acme/orders")})
	withNothing := newWorld(t)
	withNothing.spec.SignIn, withNothing.spec.Subscription = "none", "acme"
	for name, c := range map[string]struct {
		world *world
		try   func(*socket)
	}{
		"password":    {newWorld(t), func(s *socket) { s.send(handshake(1, policy.Plain), plainLogin("acme", password)) }},
		"token":       {tokenWorld(t), func(s *socket) { s.offer("", "first") }},
		"certificate": {withCertificate, func(s *socket) { s.send(heartbeat()) }},
		"none":        {withNothing, func(s *socket) { s.send(heartbeat()) }},
	} {
		w := c.world
		w.suspend()
		s := w.showing(orders)
		c.try(s)
		w.pass(time.Minute)
		s.expectOpen(false)
		if len(w.events) != 1 || w.events[0].Reason != "suspended" || w.events[0].Credential.Subscription.Name != "acme" || s.dial != nil {
			t.Errorf("%s: events %+v", name, w.events)
		}
	}
}
