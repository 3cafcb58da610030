package gateway

import (
	"cmp"
	"fmt"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/expiry"
)

// expirySummaries counts the expiries that no control plane's metrics include.
func (g *Gateway) expirySummaries() []*api.ExpirySummary {
	if m := g.joined(); m != nil && m.join.GetStandalone() {
		return g.controlPlaneStatus().GetExpirySummaries()
	}
	return expiry.Summarize(g.ownExpiries(), time.Now())
}

// ownExpiries is what the gateway knows without asking a control plane. Only Envoy reads the listeners' certificates.
func (g *Gateway) ownExpiries() []expiry.Item {
	if m := g.joined(); m != nil {
		return m.streams.Expiries()
	}
	return expiry.OfCredentials(g.servedPolicies(), credentialName)
}

func (g *Gateway) servedPolicies() (policies []*api.Policy) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, l := range g.serving() {
		policies = append(policies, l.spec)
	}
	return policies
}

func credentialName(subscription string, credential *api.PolicyCredential) string {
	certificate := credential.GetCertificate()
	holder := cmp.Or(credential.GetUsername(), credential.GetToken().GetSubject(), certificate.GetDns(), certificate.GetSubject(), certificate.GetUri())
	return fmt.Sprintf("the credential %q of subscription %s", holder, subscription)
}
