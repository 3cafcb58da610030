package gateway

import (
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/gateway/ledger"
	"github.com/headgate/headgate/internal/secret"
)

func ledgerAccess(spec *api.Policy, read secret.Reader) (*ledger.Access, error) {
	return ledger.NewAccess(groupOf(spec.GetListener()), spec.GetLedger(), read)
}

// updateLedger takes up the ledger of the last policy loaded, with its secrets as they are now. The caller holds the mutex.
func (g *Gateway) updateLedger() {
	access, _ := ledgerAccess(g.lastLoaded, g.readSecret) // the keeper reports what is missing
	g.ledger.Follow(access)
}
