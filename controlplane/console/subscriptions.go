package console

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/diagnosis"
)

const ratesInRow = 3

// filter chooses subscriptions by the kind of their problem. The one with no name chooses all.
type filter struct {
	Name, Label string
	// kinds is nil for any problem.
	kinds []diagnosis.Kind
}

var filters = []filter{
	{"", "All", nil},
	{"trouble", "With problems", nil},
	{"throttled", "Throttled", []diagnosis.Kind{diagnosis.Throttled}},
	{"locked", "Locked", []diagnosis.Kind{diagnosis.Locked}},
	{"refused", "Refused", []diagnosis.Kind{diagnosis.Refused, diagnosis.LockCause, diagnosis.ConnectionLimit}},
	{"configuration", "Configuration", []diagnosis.Kind{diagnosis.Suspended, diagnosis.Configuration, diagnosis.MissingSource, diagnosis.Expiry}},
}

func findFilter(name string) filter {
	return filters[max(0, slices.IndexFunc(filters, func(f filter) bool { return f.Name == name }))]
}

func filterLink(name string) string { return admin.SubscriptionsPage + "?show=" + name }

// matches takes a subscription that has a problem.
func (f filter) matches(state diagnosis.State) bool { return f.kinds == nil || state.Has(f.kinds...) }

// listing is one page of subscriptions.
type listing struct {
	Filters []filter
	Filter  filter
	Rows    []row
	// Unexamined is how many may match the filter too.
	Total, First, Last, Unexamined int
	// Previous and Next are empty where there is no such page.
	Previous, Next string
}

type row struct {
	diagnosis.State
	Rates list[*diagnosis.Rate]
}

func (r *request) subscriptionsPage(show, pageNumber string) page {
	l := listing{Filters: filters, Filter: findFilter(show)}
	names := r.Names
	if l.Filter.Name != "" {
		names, l.Unexamined = r.namesMatching(l.Filter)
	}
	pages := max(1, (len(names)+maxRows-1)/maxRows)
	number, _ := strconv.Atoi(pageNumber) // anything else is the first page
	number = min(max(number, 1), pages)
	first := (number - 1) * maxRows
	l.Rows = r.queryRows(firstOf(names[first:], maxRows, "").Shown)
	l.Total, l.First, l.Last = len(names), first+1, first+len(l.Rows)
	link := func(number int) string { return fmt.Sprintf("%s&page=%d", filterLink(l.Filter.Name), number) }
	if number > 1 {
		l.Previous = link(number - 1)
	}
	if number < pages {
		l.Next = link(number + 1)
	}
	return page{Template: "subscriptions", Title: "Subscriptions", Content: l}
}

// namesMatching lists the subscriptions that match a filter. The filter for any problem also lists, last, the suspects that were
// not examined, so that each can be found.
func (r *request) namesMatching(f filter) (names []string, unexamined int) {
	s := r.examineAll()
	for _, state := range filtered(s.withProblems, f.matches) {
		names = append(names, state.Name)
	}
	if f.kinds == nil {
		names = append(names, s.unexamined...)
	}
	return names, len(s.unexamined)
}

func (r *request) queryRows(names []string) []row {
	if len(names) == 0 {
		return nil
	}
	return rowsOf(r.query(&api.ActivityRequest{Subscriptions: names}), names)
}

func rowsOf(snapshot *diagnosis.Snapshot, names []string) (rows []row) {
	for _, name := range names {
		rows = append(rows, row{snapshot.Subscription(name), firstOf(snapshot.RatesOf(name), ratesInRow, searchLink(name))})
	}
	return rows
}
