package explain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/config"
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

// InspectLedger makes an exchange with a group's ledger, as a gateway would.
type InspectLedger func(ctx context.Context, group string, spec *api.Ledger) error

// TryLedgers says whether each group's ledger works. The error names those that do not.
func TryLedgers(ctx context.Context, w io.Writer, groups []*config.Group, inspect InspectLedger) (faults error) {
	for _, group := range groups {
		if group.Ledger == nil {
			continue
		}
		err := inspect(ctx, group.Name, group.Ledger)
		if err == nil {
			fmt.Fprintf(w, "Reached the ledger of group %s\n\n", group.Name)
			continue
		}
		fmt.Fprintf(w, "Tried the ledger of group %s\n  fault: %v; check its valkey, password and tls\n", group.Name, err)
		if group.Ledger.GetTls() == nil && policy.LedgerTLS(group.Ledger) != nil {
			fmt.Fprintln(w, "  beyond loopback it is dialled with TLS; if it has none, add plaintext: true")
		}
		fmt.Fprintln(w)
		faults = errors.Join(faults, fmt.Errorf("the ledger of group %s cannot be used, so its gateways would keep to their fair shares", group.Name))
	}
	return faults
}
