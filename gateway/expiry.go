package gateway

import (
	"fmt"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/expiry"
)

// expirySummaries counts what no control plane's metrics do. Without one, only Envoy reads the listeners' certificates.
func (g *Gateway) expirySummaries() []*api.ExpirySummary {
	switch m := g.joined(); {
	case m == nil:
		return expiry.Summarize(expiry.OfCredentials(g.servedPolicies(), credentialKey), time.Now())
	case m.join.GetStandalone():
		return g.standing().GetExpirySummaries()
	default:
		return expiry.Summarize(m.lines.Expiries(), time.Now())
	}
}

func (g *Gateway) servedPolicies() (policies []*api.Policy) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, l := range g.serving() {
		policies = append(policies, l.spec)
	}
	return policies
}

func credentialKey(subscription string, credential *api.PolicyCredential) string {
	return fmt.Sprintf("%q %q %v %v", subscription, credential.GetUsername(), credential.GetToken(), credential.GetCertificate())
}
