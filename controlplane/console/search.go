package console

import (
	"net/netip"
	"strings"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
)

// searchPage takes a subscription or a username, an address or a range, or one of each.
func (r *request) searchPage(query string) page {
	name, network := strings.TrimSpace(query), netip.Prefix{}
	if !r.Exists(name) && r.Owner(name) == "" {
		name, network = splitQuery(name)
	}
	switch {
	case r.Exists(name):
		return r.subscriptionPage(name, name, network)
	case r.Owner(name) != "":
		return r.subscriptionPage(r.Owner(name), name, network)
	case network.IsValid() && (name == "" || strings.ContainsAny(name, " =")): // the rest of a pasted log line is not a name
		return r.addressPage(network)
	}
	return r.matchesPage(name)
}

// matches answers a search that names nothing. What was typed may be a password, so it is repeated only in the link
// to more matches, when it is a part of many names.
type matches struct {
	Rows         list[row]
	Unidentified list[finding]
}

func (r *request) matchesPage(text string) page {
	b := r.listLimitsFor(searchLink(text) + "&")
	names := firstOf(r.Matching(text), min(maxRows*b.factor, maxExamined), b.link)
	m := matches{Rows: list[row]{r.queryRows(names.Shown), names.More, names.Link}}
	if len(names.Shown) == 0 {
		m.Unidentified = r.findings(listLimits{1, admin.OverviewPage + "?all"}, r.query(&api.ActivityRequest{}).Unidentified(), maxFindings)
	}
	return page{Template: "matches", Title: "Search", Content: m}
}
