package gateway

import (
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/gateway/ledger"
	"github.com/headgate/headgate/internal/secret"
)

func ledgerAccess(spec *api.Policy, read secret.Reader) (*ledger.Access, error) {
	return ledger.NewAccess(groupOf(spec.GetListener()), spec.GetLedger(), read)
}

// updateLedger switches to the ledger of the last policy loaded, with its current secrets. The caller holds the mutex.
func (g *Gateway) updateLedger() {
	access, _ := ledgerAccess(g.lastLoaded, g.readSecret) // the syncer reports a missing secret
	g.ledger.SetAccess(access)
}
