package console

import (
	"slices"
	"strconv"

	"github.com/headgate/headgate/api"
)

const (
	subscriptionsAPage = 50
	ratesARow          = 3
)

// listing is one page of subscriptions.
type listing struct {
	Rows               []row
	Total, First, Last int
	// Previous and Next are 0 where there is no such page.
	Previous, Next int
}

type row struct {
	Name        string
	Connections uint64
	// Standing is its most urgent finding, or else says that all is well.
	Standing finding
	Rates    list[*rate]
}

func (v *visit) subscriptionsPage(asked string) page {
	pages := max(1, (len(v.names)+subscriptionsAPage-1)/subscriptionsAPage)
	number, _ := strconv.Atoi(asked) // anything else is the first page
	number = min(max(number, 1), pages)
	first := (number - 1) * subscriptionsAPage
	names := firstOf(v.names[first:], subscriptionsAPage).Shown
	l := listing{Rows: v.rows(names), Total: len(v.names), First: first + 1, Last: first + len(names), Previous: number - 1}
	if number < pages {
		l.Next = number + 1
	}
	return page{Template: "subscriptions", Title: "Subscriptions", Content: l}
}

func (v *visit) rows(names []string) (rows []row) {
	if len(names) == 0 {
		return nil
	}
	reports := v.activity(&api.ActivityRequest{Subscriptions: names})
	known, _ := sightingsIn(reports)
	rates, locks := v.rates(reports), lockouts(reports, v.now)
	live := slices.Concat(locks, troubles(withoutLockEvents(known, locks), v.now), throttlings(rates))
	for _, name := range names {
		r := row{Name: name, Connections: connectionsOf(name, reports), Standing: finding{Level: past, Title: "Not connected"}}
		if r.Connections > 0 {
			r.Standing = finding{Level: fine, Title: "Connected"}
		}
		findings := append(v.obstacles(name), filtered(live, func(f finding) bool { return f.Subscription == name && f.Level != past })...)
		if len(findings) > 0 {
			r.Standing = byUrgency(findings)[0]
		}
		r.Rates = firstOf(filtered(rates, func(r *rate) bool { return r.Subscription == name }), ratesARow)
		rows = append(rows, r)
	}
	return rows
}

func connectionsOf(subscription string, reports []Report) (total uint64) {
	for _, report := range reports {
		total += uint64(report.GetConnections()[subscription])
	}
	return total
}
