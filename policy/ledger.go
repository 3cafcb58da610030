package policy

import (
	"net"
	"slices"

	"github.com/headgate/headgate/api"
)

// MaxGateways is the most gateways whose claims a ledger can add up.
const MaxGateways = 4000

// CheckLedger validates a group's ledger settings, which may be nil. The problems' paths are relative to the ledger.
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
		if !isHostPort(address) { // the message omits it, since it may be a URL with a password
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

// LedgerTLS returns the TLS settings for the ledger, or nil for plaintext. A remote ledger uses TLS unless plaintext is set,
// because the connection carries a password and controls clients' limits.
func LedgerTLS(spec *api.Ledger) *api.ClusterTls {
	if spec.GetTls() == nil && !spec.GetPlaintext() && LedgerIsRemote(spec) {
		return &api.ClusterTls{}
	}
	return spec.GetTls()
}

// LedgerIsRemote reports whether any of the ledger's addresses is not on loopback.
func LedgerIsRemote(spec *api.Ledger) bool {
	return slices.ContainsFunc(spec.GetValkey(), IsRemote)
}

// IsRemote reports whether a host:port is not on loopback.
func IsRemote(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return !isLoopback(host)
}
