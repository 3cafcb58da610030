package ads

import (
	"context"
	"crypto/x509"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
)

// refuseRevoked runs as each call or stream starts, before any of its messages is read. Unlike a failed handshake, it can
// tell the caller why.
func (g *authenticator) refuseRevoked(ctx context.Context, _ *tap.Info) (context.Context, error) {
	_ = g.revoked.Refresh() // recheckPeers logs a list that does not load.
	err := g.revoked.Check(ChainFrom(ctx))
	if err != nil {
		g.refusals.Do(func() { g.log.Warn("refused a revoked certificate", "identity", PeerFrom(ctx), "error", err) })
		return ctx, status.Error(codes.PermissionDenied, err.Error())
	}
	return ctx, nil
}

// CheckRevoked fails if a certificate of the chain is on this control plane's list of revoked ones.
func (s *Server) CheckRevoked(chain []*x509.Certificate) error {
	if s.auth == nil {
		return nil
	}
	return s.auth.revoked.Check(chain)
}

// revocationLog is what was last logged about the list, so that each change is logged once.
type revocationLog struct {
	message string
	revoked int
}

func (g *authenticator) refreshRevocations(logged *revocationLog) {
	err := g.revoked.Refresh()
	now := revocationLog{revoked: g.revoked.Len()}
	if err != nil {
		now.message = err.Error()
	}
	switch {
	case now == *logged:
	case err != nil:
		g.log.Error("the list of revoked certificates does not load; every certificate that it has listed stays revoked", "error", err)
	default:
		g.log.Info("loaded the list of revoked certificates", "revoked", now.revoked)
	}
	*logged = now
}
