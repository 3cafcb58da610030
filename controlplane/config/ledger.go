package config

import (
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

func (l *loader) checkLedger(spec *api.Ledger, at *location) {
	l.addErrors(at, policy.CheckLedger(spec))
	switch {
	case !policy.LedgerIsRemote(spec):
	case spec.GetPassword() == nil && spec.GetTls().GetCert() == nil:
		l.warnf(at, "it has no password, so whoever can reach it can remove lockouts and change the gateways' shares of quotas; add one")
	case spec.GetPassword() != nil && spec.GetPlaintext():
		l.warnf(at.field("plaintext"), "the ledger is not on loopback, so its password crosses the network in the clear")
	}
}

func (l *loader) readLedgerSecrets(group *Group) {
	at := l.root.field("groups", group.Name, "ledger")
	tls := group.Ledger.GetTls()
	l.readCredential(group.Ledger.GetPassword(), at.field("password"))
	l.readServerAuthorities(tls.GetCa(), at.field("tls", "ca"))
	l.readKeyPair(tls.GetCert(), tls.GetKey(), at.field("tls"))
}
