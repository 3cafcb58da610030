package policy

import (
	"net"
	"slices"

	"github.com/headgate/headgate/api"
)

// MaxGateways is as many as a ledger can add up the claims of.
const MaxGateways = 4000

// CheckLedger finds the mistakes in a group's ledger, if it has one. Their paths start at the ledger.
func CheckLedger(spec *api.Ledger) (problems Problems) {
	checkLedger(spec, location{problems: &problems})
	return problems
}

func checkLedger(spec *api.Ledger, at location) {
	if spec == nil {
		return
	}
	if len(spec.GetValkey()) == 0 {
		at.at("valkey").report("the ledger needs a server, as in valkey: [valkey.internal:6379]")
	}
	for i, address := range spec.GetValkey() {
		if !isHostPort(address) { // not repeated, since it may be a URL with a password
			at.at("valkey").index(i).report("this is not a host and port; write one server to an entry, as valkey.internal:6379")
		}
	}
	if spec.GetUsername() != "" && spec.GetPassword() == nil {
		at.at("username").report("a username needs a password")
	}
	if spec.GetTls() != nil && spec.GetPlaintext() {
		at.at("plaintext").report("contradicts tls; remove one of them")
	}
	checkKeyPair(spec.GetTls(), at.at("tls"))
	if spec.GetExpectedGateways() > MaxGateways {
		at.at("expectedGateways").report("a ledger serves at most %d gateways", MaxGateways)
	}
}

// LedgerTLS is nil for plaintext. Beyond loopback that has to be asked for, since a password and clients' limits are at stake.
func LedgerTLS(spec *api.Ledger) *api.ClusterTls {
	if spec.GetTls() == nil && !spec.GetPlaintext() && LedgerIsRemote(spec) {
		return &api.ClusterTls{}
	}
	return spec.GetTls()
}

// LedgerIsRemote reports whether any of the ledger's addresses is beyond loopback.
func LedgerIsRemote(spec *api.Ledger) bool {
	return slices.ContainsFunc(spec.GetValkey(), BeyondLoopback)
}

// BeyondLoopback takes a host and port.
func BeyondLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return !isLoopback(host)
}
