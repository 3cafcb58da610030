package fleet

import (
	"slices"
	"sync"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/expiry"
)

// expiryCache avoids parsing every certificate in the configuration for each status request.
type expiryCache struct {
	mutex  sync.Mutex
	config *config.Config
	items  []expiry.Item
}

func (c *expiryCache) of(loaded *config.Config) []expiry.Item {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if loaded != c.config {
		c.config, c.items = loaded, loaded.Expiries()
	}
	return c.items
}

// ownExpiries covers the configuration and the control plane's own files. The result is read-only.
func (f *Fleet) ownExpiries() (items []expiry.Item) {
	if loaded, _ := f.server.Config(); loaded != nil {
		items = f.expiries.of(loaded)
	}
	if member := f.server.Member(); member != nil {
		items = slices.Concat(items, member.CertificateExpiry(), member.AuthorityExpiries())
	}
	return items
}

func (f *Fleet) addExpiries(own *api.ControlPlaneStatus) {
	items, now := f.ownExpiries(), time.Now()
	own.Expiries, own.ExpirySummaries = expiry.Warnings(items, now), expiry.Summarize(items, now)
}

// certificateExpiry is of the chain with which the gateway opened its control stream. A standalone gateway has none.
func (m member) certificateExpiry() []expiry.Item {
	return expiry.OfChain(expiry.GatewayCertificate, "the certificate of gateway "+m.id, m.chain)
}

func addCertificate(gateway *api.GatewayStatus, m member) {
	if len(m.chain) == 0 {
		return
	}
	items, now := m.certificateExpiry(), time.Now()
	gateway.CertificateSerial = certs.FormatSerial(m.chain[0].SerialNumber)
	gateway.Expiries, gateway.ExpirySummaries = expiry.Warnings(items, now), expiry.Summarize(items, now)
}

// summarizeExpiries counts the gateways' certificates too.
func (f *Fleet) summarizeExpiries() []*api.ExpirySummary {
	items := slices.Clone(f.ownExpiries())
	for _, r := range f.listGateways("") {
		items = append(items, r.certificateExpiry()...)
	}
	return expiry.Summarize(items, time.Now())
}
