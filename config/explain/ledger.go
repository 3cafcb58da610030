package explain

import (
	"fmt"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/policy"
)

// limits says how far a group's limits reach.
func limits(spec *api.Ledger) []string {
	if spec == nil {
		return []string{"quotas, perSubLimit and locks hold on each gateway by itself, since the group has no ledger"}
	}
	transport := "plaintext"
	if tls := policy.LedgerTLS(spec); tls.GetCa() != nil {
		transport = "TLS under tls.ca"
	} else if tls != nil {
		transport = "TLS under the system's authorities"
	}
	return []string{
		"quotas, perSubLimit and locks hold across the whole group",
		fmt.Sprintf("its ledger is at %s, over %s", strings.Join(spec.GetValkey(), ", "), transport),
		fmt.Sprintf("a gateway that has never reached it keeps to 1/%d of each limit", max(1, spec.GetExpectedGateways())),
	}
}
