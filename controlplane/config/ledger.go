package config

import (
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
)

func (l *loader) checkLedger(spec *api.Ledger, at *location) {
	l.refuseAll(at, policy.CheckLedger(spec))
	switch {
	case !policy.LedgerIsRemote(spec):
	case spec.GetPassword() == nil && spec.GetTls().GetCert() == nil:
		l.warn(at, "it has no password, so whoever can reach it can lift locks and change shares; add one")
	case spec.GetPassword() != nil && spec.GetPlaintext():
		l.warn(at.at("plaintext"), "the ledger is beyond loopback, so its password crosses the network in the clear")
	}
}

func (l *loader) readLedgerSecrets(group *Group) {
	at, tls := l.root.at("groups", group.Name, "ledger"), group.Ledger.GetTls()
	l.readCredential(group.Ledger.GetPassword(), at.at("password"))
	l.readServerAuthorities(tls.GetCa(), at.at("tls", "ca"))
	l.readKeyPair(tls.GetCert(), tls.GetKey(), at.at("tls"))
}
