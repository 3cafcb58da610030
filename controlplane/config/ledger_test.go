package config_test

import (
	"testing"

	"github.com/headgate/headgate/policy"
)

const remoteLedger = "ledger: {valkey: [valkey.dmz:6379], password: " + passwordRef

func TestEveryPolicyOfAGroupHasItsLedgerAndThePasswordIsKeptForItsGateways(t *testing.T) {
	loaded := newFolder(t).load(t, edited(t, groupLine, onGroup+remoteLedger+"}", portsLine, portsLine+secondListener))
	for _, listener := range loaded.Groups[0].Listeners {
		if ledger := listener.Policy.GetLedger(); len(ledger.GetValkey()) != 1 || loaded.Secret(ledger.GetPassword()) != password {
			t.Errorf("%s has the ledger %v", listener.Name, ledger)
		}
	}
}

func TestALedgerNotOnLoopbackHasTLSUnlessItSaysOtherwise(t *testing.T) {
	f := newFolder(t)
	for _, c := range []struct {
		ledger string
		tls    bool
		warns  []string
	}{
		{ledger: remoteLedger + "}", tls: true},
		{ledger: "ledger: {valkey: [localhost:6379, '[::1]:6379', 127.0.0.2:6379]}"},
		{ledger: "ledger: {valkey: [localhost:6379], tls: {}}", tls: true},
		{ledger: "ledger: {valkey: [localhost:6379, 10.0.0.1:6379]} #!", tls: true, warns: []string{"it has no password"}},
		{ledger: remoteLedger + ", plaintext: true} #!", warns: []string{"crosses the network in the clear"}},
	} {
		text := edited(t, groupLine, onGroup+c.ledger)
		loaded := f.load(t, text)
		expect(t, text, loaded.Warnings, c.warns...)
		if tls := policy.LedgerTLS(loaded.Groups[0].Ledger) != nil; tls != c.tls {
			t.Errorf("with %s, TLS is %t", c.ledger, tls)
		}
	}
}

func TestAWrongLedgerIsReportedOnceWithItsFix(t *testing.T) {
	const local = onGroup + "ledger: {valkey: [localhost:6379], "
	newFolder(t).rejects(t, []change{
		{"no server", groupLine, onGroup + "ledger: {} #!", "the ledger needs a server"},
		{"no port", groupLine, onGroup + "ledger: {valkey: [localhost], password: " + passwordRef + "} #!", "ledger.valkey[0]: this is not a host and port"},
		{"a URL", groupLine, onGroup + "ledger: {valkey: ['redis://:" + password + "@host:1'], password: " + passwordRef + "} #!", "this is not a host and port"},
		{"a user alone", groupLine, local + "username: headgate} #!", "a username needs a password"},
		{"both transports", groupLine, local + "tls: {}, plaintext: true} #!", "contradicts tls"},
		{"half a key pair", groupLine, local + "tls: {cert: {file: gateway.pem}}} #!", "needs both cert and key"},
		{"a missing password", groupLine, local + "password: {file: absent}} #!", "there is no file"},
		{"no authority", groupLine, local + "tls: {ca: " + passwordRef + "}} #!", "holds no certificate"},
		{"too many gateways", groupLine, local + "expectedGateways: 4001} #!", "at most 4000"},
	})
}
