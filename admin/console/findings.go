package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/headgate/headgate/api"
)

// level is how much something matters, as a class of the style sheet.
type level string

const (
	bad  level = "bad"
	warn level = "warn"
	past level = "past"
	fine level = "fine"
)

func (l level) rank() int { return slices.Index([]level{bad, warn, past, fine}, l) }

// freshFor is how long after its last event a trouble still counts as going on.
const freshFor = 5 * time.Minute

// Events, as the audit log names them.
const signedIn, signInFailed = "signed_in", "sign_in_failed"

// finding is one thing that stands, or stood, in a client's way.
type finding struct {
	Level level
	// Title says what, Advice what to do about it, and Command how, if there is one.
	Title, Advice, Command string
	// Quotes are the gateway's or the configuration's own words.
	Quotes []string

	// The rest says who and when, as far as that is known.
	Subscription, Username, Topic  string
	Listeners, Addresses, Gateways []string
	Count                          uint64
	Last                           time.Time
	// Resolved says that every one of the addresses has signed in since.
	Resolved bool
}

// sighting is an event, and the gateway that saw it.
type sighting struct {
	*api.RecentEvent
	gateway string
}

func (s sighting) at() time.Time { return s.GetLast().AsTime() }

// sightingsIn returns subscriptions' events and strangers', each newest first.
func sightingsIn(reports []Report) (known, strangers []sighting) {
	for _, report := range reports {
		for _, event := range report.GetEvents() {
			if s := (sighting{event, report.Gateway}); event.GetSubscription() == "" {
				strangers = append(strangers, s)
			} else {
				known = append(known, s)
			}
		}
	}
	for _, list := range [][]sighting{known, strangers} {
		slices.SortStableFunc(list, func(a, b sighting) int { return b.at().Compare(a.at()) })
	}
	return known, strangers
}

// troubles makes one finding of the events that have one cause and one holder. Sightings come newest first.
func troubles(sightings []sighting, now time.Time) (findings []finding) {
	type client struct{ username, address string }
	type kind struct{ event, reason, subscription, username, topic string }
	admitted, alike := map[client]bool{}, map[kind]int{}
	for _, s := range sightings {
		who := client{s.GetUsername(), s.GetAddress()}
		if s.GetEvent() == signedIn {
			admitted[who] = true
			continue
		}
		why := explain(s.GetEvent(), s.GetReason())
		key := kind{s.GetEvent(), s.GetReason(), s.GetSubscription(), s.GetUsername(), s.GetVirtualTopic()}
		if _, seen := alike[key]; !seen {
			alike[key], findings = len(findings), append(findings, finding{
				Level: why.level, Title: why.title, Advice: why.advice, Quotes: quotesOf(s, why), Last: s.at(), Resolved: true,
				Subscription: key.subscription, Username: printable(key.username), Topic: key.topic,
			})
		}
		f := &findings[alike[key]]
		f.Count, f.Resolved = f.Count+s.GetCount(), f.Resolved && why.endsAtSignIn && admitted[who]
		f.Listeners, f.Gateways = append(f.Listeners, s.GetListener()), append(f.Gateways, s.gateway)
		f.Addresses = append(f.Addresses, s.GetAddress())
	}
	for i := range findings {
		f := &findings[i]
		f.Listeners, f.Gateways, f.Addresses = distinct(f.Listeners), distinct(f.Gateways), distinct(f.Addresses)
		if f.Resolved || now.Sub(f.Last) > freshFor {
			f.Level = past
		}
	}
	return findings
}

func quotesOf(s sighting, why explanation) []string {
	if s.GetDetail() == "" || !why.quotes {
		return nil
	}
	return []string{printable(s.GetDetail())}
}

// lockouts has a finding for each username that is locked on any gateway.
func lockouts(reports []Report, now time.Time) (findings []finding) {
	places, ends := map[string]int{}, map[string]time.Time{}
	for _, report := range reports {
		for _, lock := range report.GetLocks() {
			username := lock.GetUsername()
			if _, seen := places[username]; !seen {
				places[username], findings = len(findings), append(findings, finding{
					Level: bad, Subscription: lock.GetSubscription(), Username: printable(username), Command: "headgate unlock " + printable(shellWord(username)),
					Advice: "Too many sign-ins failed in a row. Find the client that has the wrong password; then wait, or end the lock:",
				})
			}
			f := &findings[places[username]]
			if f.Gateways = append(f.Gateways, report.Gateway); lock.GetUntil().AsTime().After(ends[username]) {
				ends[username] = lock.GetUntil().AsTime()
				f.Title = "Locked for another " + span(ends[username].Sub(now))
			}
		}
	}
	return findings
}

// withoutLockEvents leaves out what a lock's own finding already says.
func withoutLockEvents(sightings []sighting, locks []finding) []sighting {
	locked := map[string]bool{}
	for _, lock := range locks {
		locked[lock.Username] = true
	}
	return slices.DeleteFunc(slices.Clone(sightings), func(s sighting) bool {
		return s.GetEvent() == "locked" || s.GetReason() == "locked" && locked[printable(s.GetUsername())]
	})
}

// throttlings has a finding for each rate that is being held to its quota.
func throttlings(rates []*rate) (findings []finding) {
	for _, r := range rates {
		if r.Throttled && r.Quota() != "" {
			findings = append(findings, finding{
				Level: warn, Title: fmt.Sprintf("Throttled to its %s quota of %s", r.Direction, r.Quota()),
				Subscription: r.Subscription, Username: r.User, Topic: r.Topic,
				Advice: fmt.Sprintf("Nothing is lost: its requests wait their turn. To give it more, raise `%s.quota` of the virtual topic.", r.Direction),
			})
		}
	}
	return findings
}

// byUrgency keeps the order within a level.
func byUrgency(findings []finding) []finding {
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(a.Level.rank(), b.Level.rank()) })
	return findings
}

// shellWord quotes a name so that a command can be pasted.
func shellWord(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.@:/"
	if strings.Trim(word, plain) != "" {
		word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	if strings.HasPrefix(strings.TrimPrefix(word, "'"), "-") {
		return "-- " + word
	}
	return word
}
