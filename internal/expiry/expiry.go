// Package expiry decides when to warn that a certificate, an authority or a credential expires. [OfChain], [OfBundle] and
// [OfCredentials] each build a list of [Item] values, which [Warnings] and [Summarize] turn into a report.
package expiry

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
)

// The kinds of thing that expire.
const (
	ListenerCertificate = "listener_certificate"
	// ClientCertificate is one that gateways present to a cluster, a registry or a ledger.
	ClientCertificate       = "client_certificate"
	Authority               = "authority"
	Credential              = "credential"
	ControlPlaneCertificate = "control_plane_certificate"
	GatewayCertificate      = "gateway_certificate"
	FleetAuthority          = "fleet_authority"
)

const (
	day = 24 * time.Hour
	// CredentialWarningPeriod is how long before a credential expires the warnings start.
	CredentialWarningPeriod = 14 * day
	// maxListed applies separately to the expiring and the expired items of each kind, so that many credentials cannot hide a
	// certificate.
	maxListed = 20
)

// Item is one thing that expires. The first four fields are those of [api.Expiry].
type Item struct {
	Kind, Name, Subscription string
	Expires                  time.Time
	WarningPeriod            time.Duration
}

// Expired reports whether the item has stopped working.
func (i Item) Expired(now time.Time) bool { return !now.Before(i.Expires) }

// Expiring reports whether the item still works, and is within its warning period.
func (i Item) Expiring(now time.Time) bool {
	return !i.Expired(now) && i.Expires.Sub(now) <= i.WarningPeriod
}

// Warnings returns the items that are expiring or have expired, soonest first. If there are too many, it keeps those nearest to
// now.
func Warnings(items []Item, now time.Time) []*api.Expiry {
	due := slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return !item.Expired(now) && !item.Expiring(now) })
	slices.SortStableFunc(due, func(a, b Item) int { return cmp.Compare(a.Expires.Sub(now).Abs(), b.Expires.Sub(now).Abs()) })
	type class struct {
		kind    string
		expired bool
	}
	var warnings []*api.Expiry
	counts := map[class]int{}
	for _, item := range due {
		key := class{item.Kind, item.Expired(now)}
		counts[key]++
		if counts[key] <= maxListed {
			warnings = append(warnings, &api.Expiry{Kind: item.Kind, Name: item.Name, Subscription: item.Subscription, Expires: timestamppb.New(item.Expires)})
		}
	}
	slices.SortStableFunc(warnings, func(a, b *api.Expiry) int { return a.GetExpires().AsTime().Compare(b.GetExpires().AsTime()) })
	return warnings
}

// Summarize counts the items of each kind.
func Summarize(items []Item, now time.Time) []*api.ExpirySummary {
	byKind := map[string]*api.ExpirySummary{}
	for _, item := range items {
		summary := byKind[item.Kind]
		if summary == nil {
			summary = &api.ExpirySummary{Kind: item.Kind}
			byKind[item.Kind] = summary
		}
		if item.Expired(now) {
			summary.Expired++
			continue
		}
		if item.Expiring(now) {
			summary.Expiring++
		}
		if summary.GetNext() == nil || item.Expires.Before(summary.GetNext().AsTime()) {
			summary.Next = timestamppb.New(item.Expires)
		}
	}
	return slices.SortedFunc(maps.Values(byKind), func(a, b *api.ExpirySummary) int { return cmp.Compare(a.GetKind(), b.GetKind()) })
}

// Unlisted is how many of the items that the summaries count as expiring or expired are not among the warnings.
func Unlisted(warnings []*api.Expiry, summaries []*api.ExpirySummary) int {
	due := 0
	for _, summary := range summaries {
		due += int(summary.GetExpiring() + summary.GetExpired())
	}
	return max(0, due-len(warnings))
}

// Describe says what expires and when, as a sentence with no capital or full stop.
func Describe(warning *api.Expiry, now time.Time) string {
	expires := warning.GetExpires().AsTime()
	if !now.Before(expires) {
		return fmt.Sprintf("%s expired at %s", warning.GetName(), expires.Format(time.RFC3339))
	}
	return fmt.Sprintf("%s expires in %s, at %s", warning.GetName(), formatRoughly(expires.Sub(now)), expires.Format(time.RFC3339))
}

func formatRoughly(left time.Duration) string {
	switch {
	case left >= 2*day:
		return fmt.Sprintf("%d days", left/day)
	case left >= 2*time.Hour:
		return fmt.Sprintf("%d hours", left/time.Hour)
	case left >= 2*time.Minute:
		return fmt.Sprintf("%d minutes", left/time.Minute)
	default:
		return "under 2 minutes"
	}
}
