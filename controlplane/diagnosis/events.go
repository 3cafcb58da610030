package diagnosis

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/headgate/headgate/api"
)

const (
	// FreshFor is how long after its last event a problem counts as ongoing, unless something shows that it is over.
	FreshFor = 5 * time.Minute
	// retryWindow is well above the longest backoff of Kafka's clients, so a problem that is still there recurs within it.
	retryWindow = 30 * time.Second
)

// Events, as the audit log names them.
const (
	eventAuthenticated        = "signed_in"
	eventAuthenticationFailed = "sign_in_failed"
	eventLocked               = "locked"
	eventThrottled            = "throttled"
	eventBrokerFault          = "broker_fault"
	eventOverloaded           = "overloaded"
	eventRevoked              = "revoked"
)

// event is a gateway's event, with its address and time parsed.
type event struct {
	*api.RecentEvent
	gateway string
	address netip.Addr
	last    time.Time
}

func newestFirst(a, b event) int { return b.last.Compare(a.last) }

func (e event) succeeded() bool            { return e.GetEvent() == eventAuthenticated }
func (e event) isFresh(now time.Time) bool { return now.Sub(e.last) <= FreshFor }

// deniedConnection reports whether the client was denied a connection.
func (e event) deniedConnection() bool {
	return e.GetEvent() == eventAuthenticationFailed || e.GetEvent() == eventRevoked || e.GetReason() == "connection_limit"
}

// endsWithAuthentication reports whether a later authentication from the same host shows that the problem is over.
func (e event) endsWithAuthentication() bool {
	return e.deniedConnection() || e.GetReason() == "failed_sign_ins"
}

func (e event) level() Level {
	if e.deniedConnection() || e.GetEvent() == eventBrokerFault || e.GetEvent() == eventOverloaded || e.GetReason() == "broker_acl" {
		return Bad
	}
	return Warn
}

// topic is the name that the client asked for, unless it asked by id.
func (e event) topic() string {
	if e.GetVirtualTopic() == "" || strings.HasSuffix(e.GetVirtualTopic(), "*") {
		return cmp.Or(e.GetTopic(), e.GetVirtualTopic())
	}
	return e.GetVirtualTopic()
}

// eventFindings makes one finding of the events that have the same cause, username and topic. Resolved events are kept separate
// from ongoing ones, so that one host's recovery does not hide another's failure.
func (s *Snapshot) eventFindings(e activity) (findings []Finding) {
	type host struct {
		username string
		address  netip.Addr
	}
	type cause struct {
		event, reason, username, topic, resolution string
		active                                     bool
	}
	authenticated := map[host]bool{}
	positions := map[cause]int{}
	for _, one := range e.events {
		if one.succeeded() {
			authenticated[host{one.GetUsername(), one.address}] = true
			continue
		}
		if e.restatesCurrentState(one) {
			continue
		}
		resolution := s.resolution(one, e)
		if authenticated[host{one.GetUsername(), one.address}] && one.endsWithAuthentication() {
			resolution = "A client has authenticated from there since."
		}
		causedLock := e.causedLock(one)
		active := resolution == "" && (causedLock || one.isFresh(s.Now))
		key := cause{one.GetEvent(), one.GetReason(), one.GetUsername(), one.topic(), resolution, active}
		if _, seen := positions[key]; !seen {
			positions[key] = len(findings)
			findings = append(findings, newEventFinding(one, active, causedLock, resolution))
		}
		findings[positions[key]].addEvent(one)
	}
	for i := range findings {
		f := &findings[i]
		f.Listeners = distinct(f.Listeners)
		f.Gateways = distinct(f.Gateways)
		f.Addresses = distinct(f.Addresses)
		f.Clients = distinct(f.Clients)
	}
	return findings
}

func (f *Finding) addEvent(e event) {
	f.Count += e.GetCount()
	f.Listeners = append(f.Listeners, e.GetListener())
	f.Gateways = append(f.Gateways, e.gateway)
	f.Addresses = append(f.Addresses, e.GetAddress())
	f.Clients = append(f.Clients, clientName(e.GetClientId(), e.GetLibrary()))
}

func newEventFinding(e event, active, causedLock bool, resolution string) Finding {
	why := explain(e.GetEvent(), e.GetReason())
	f := Finding{
		Level: Idle, Kind: Refused, Title: why.title, Advice: cmp.Or(resolution, why.advice),
		Subscription: e.GetSubscription(), Username: e.GetUsername(), Topic: e.topic(), Last: e.last,
	}
	if active {
		f.Level = e.level()
	}
	switch {
	case active && causedLock && e.GetReason() != "wrong_password": // a lock's own advice is about wrong passwords
		f.Kind = LockCause
	case e.GetEvent() == eventThrottled:
		f.Kind = Throttled
	}
	if why.showDetail && e.GetDetail() != "" {
		f.Details = []string{e.GetDetail()}
	}
	return f
}

// restatesCurrentState reports an event that adds nothing to the finding of a lock or a wait.
func (e activity) restatesCurrentState(one event) bool {
	switch {
	case one.GetEvent() == eventLocked:
		return true
	case one.GetReason() == "locked":
		return e.isLocked(one.GetUsername())
	}
	return one.GetEvent() == eventThrottled && slices.ContainsFunc(e.waits, func(w *api.BudgetWait) bool { return w.GetReason() == one.GetReason() })
}

// resolution says how the current state shows an event's cause to be gone, and is empty if it does not.
func (s *Snapshot) resolution(one event, e activity) string {
	name, reason := one.GetSubscription(), one.GetReason()
	quiet := s.Now.Sub(one.last) > retryWindow
	switch {
	case name == "":
		return ""
	case reason == "locked":
		return reasons[reason].advice
	case reason == "suspended" && !s.Spec(name).GetSuspended():
		return "It is no longer suspended."
	case reason == "address_not_allowed" && s.allows(name, netip.PrefixFrom(one.address, one.address.BitLen())):
		return "Its `allowFrom` lets that address in now."
	case reason == "credential_expired" && s.hasValidCredential(name, one.GetUsername()):
		return "The credential is valid now."
	case reason == "no_produce_grant" && len(s.grants(name, one.GetListener()).GetProduce()) > 0:
		return "It may produce now."
	case reason == "topic_not_granted" && s.grantedNow(one):
		return "The topic is granted now."
	case one.GetEvent() == eventThrottled && quiet:
		return "It is no longer waiting."
	case one.GetEvent() == eventBrokerFault && reason == "broker" && quiet && e.totalConnections() > 0:
		return "It is connected, and this has not happened again."
	}
	return ""
}

// grantedNow reports whether the refused topic has since been granted. A grant is for one direction, so this depends on the
// request's name, which is the first word of the event's detail.
func (x *Index) grantedNow(e event) bool {
	grants := x.grants(e.GetSubscription(), e.GetListener())
	covers := func(granted string) bool {
		prefix, wildcard := strings.CutSuffix(granted, "*")
		return granted == e.topic() || wildcard && strings.HasPrefix(e.topic(), prefix)
	}
	produce, consume := slices.ContainsFunc(grants.GetProduce(), covers), slices.ContainsFunc(grants.GetConsume(), covers)
	switch request, _, _ := strings.Cut(e.GetDetail(), " "); request {
	case "Produce", "AddPartitionsToTxn":
		return produce
	case "Metadata", "DescribeConfigs", "DescribeTopicPartitions", "ListOffsets", "OffsetForLeaderEpoch", "OffsetFetch", "DescribeShareGroupOffsets":
		return produce || consume
	}
	return consume
}

// lastAttempt is the newest event that decided whether a client got a connection.
func lastAttempt(events []event) (last event, found bool) {
	i := slices.IndexFunc(events, func(e event) bool {
		return e.succeeded() || e.deniedConnection() || e.GetEvent() == "client_fault" || e.GetEvent() == eventBrokerFault || e.GetEvent() == eventOverloaded
	})
	if i < 0 {
		return event{}, false
	}
	return events[i], true
}

// lastFailedAttempt is empty if the last attempt succeeded, or none is known.
func lastFailedAttempt(events []event, now time.Time) string {
	last, found := lastAttempt(events)
	if !found || last.succeeded() {
		return ""
	}
	outcome := "Last attempt failed"
	if last.GetEvent() == eventRevoked {
		outcome = "Last connection was closed"
	}
	return fmt.Sprintf("%s %s ago: %s", outcome, Span(now.Sub(last.last)), lowerFirst(explain(last.GetEvent(), last.GetReason()).title))
}

// hint blames the network only if no attempt has reached a gateway.
func hint(level Level, events []event, now time.Time) string {
	last, found := lastAttempt(events)
	switch {
	case level.IsProblem():
		return ""
	case level == Fine:
		return "No problem was found."
	case !found:
		return "No gateway has seen an attempt. A connection that fails in DNS or at a firewall never gets this far, and a failed TLS " +
			"handshake is known only by its address. Check the host and port that the client connects to, and that it trusts the listener's certificate."
	case last.succeeded():
		return fmt.Sprintf("It last authenticated %s ago, so its credential and the bootstrap address worked. "+
			"If it gets no further, check that it can reach the brokers' names and ports too.", Span(now.Sub(last.last)))
	}
	return "It has not tried since."
}
