package fleet

import (
	"crypto/x509"
	"slices"
	"sync"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/config"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/expiry"
)

// expiryCache spares each status the parsing of every certificate in the configuration.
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

// addExpiries covers the configuration and the control plane's own files.
func (f *Fleet) addExpiries(own *api.ControlPlaneStatus) {
	var items []expiry.Item
	if loaded, _ := f.server.Config(); loaded != nil {
		items = f.expiries.of(loaded)
	}
	if member := f.server.Member(); member != nil {
		items = slices.Concat(items, member.Expiries())
	}
	now := time.Now()
	own.Expiries, own.ExpirySummaries = expiry.Warnings(items, now), expiry.Summarize(items, now)
}

// addCertificate describes the chain with which a gateway opened its control stream. A standalone gateway has none.
func addCertificate(gateway *api.GatewayStatus, chain []*x509.Certificate) {
	if len(chain) == 0 {
		return
	}
	items, now := expiry.OfChain(expiry.GatewayCertificate, "the certificate of gateway "+gateway.GetId(), chain), time.Now()
	gateway.CertificateSerial = certs.FormatSerial(chain[0].SerialNumber)
	gateway.Expiries, gateway.ExpirySummaries = expiry.Warnings(items, now), expiry.Summarize(items, now)
}
