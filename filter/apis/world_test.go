package apis

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/datapath"
	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/records"
	"github.com/headgate/headgate/filter/wire/wiretest"
	"github.com/headgate/headgate/policy"
)

// In this world every real name, id and host that a client must not learn holds the word "secret".

// failer is what *testing.T and *rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// sourceOf gives the source of every virtual name that exists.
var sourceOf = map[string]string{
	"orders":                       "secret.orders.v1",
	"payments-under-a-longer-name": "secret.pay",
	"same-length":                  "secret.same",
	"feed.eu":                      "secret.feed.eu",
	"open":                         "open",
	"inbox":                        "secret.inbox",  // only produced to
	"prices":                       "secret.prices", // only consumed
	"jobs-in":                      "secret.jobs",   // one source with a name for each direction
	"jobs-out":                     "secret.jobs",
	"theirs":                       "secret.theirs", // another subscription's
}

var (
	bothWays   = []string{"orders", "payments-under-a-longer-name", "same-length", "feed.eu", "open"}
	producible = slices.Concat(bothWays, []string{"inbox", "jobs-in"})
	consumable = slices.Concat(bothWays, []string{"prices", "jobs-out"})
	// allSources are the cluster's topics.
	allSources = slices.Compact(slices.Sorted(slices.Values(
		append(slices.Collect(maps.Values(sourceOf)), "secret.unpublished", "__consumer_offsets"))))
)

const (
	publicHost      = "gateway.example"
	firstPublicPort = 9001
	realHost        = "secret-host"
	realPort        = 19092
	unroutable      = 99 // a broker outside the listener's range
)

func source(name string) wiretest.Topic {
	t := wiretest.Topic{Name: name, ID: policy.TopicID{15: byte(1 + slices.Index(allSources, name))}}
	copy(t.ID[:15], name)
	return t
}

// virtual is a topic as a client names it. A name that is not published gets an id that nothing has.
func virtual(name string) wiretest.Topic {
	if sourceOf[name] == "" {
		return wiretest.Topic{Name: name, ID: policy.TopicID{1, byte(len(name))}}
	}
	t := policy.Topic{Name: name, Source: sourceOf[name]}
	return wiretest.Topic{Name: name, ID: t.PublicID(source(t.Source).ID)}
}

func behind(name string) wiretest.Topic { return source(sourceOf[name]) }

func newCluster() *policy.Cluster {
	cluster := &policy.Cluster{ID: "cluster", Topics: map[string]policy.TopicID{}, Partitions: map[string]int{}, Brokers: []policy.Broker{
		{ID: 1, Host: realHost, Port: realPort, Rack: "rack"}, {ID: 2, Host: realHost, Port: realPort},
	}}
	cluster.Versions = map[int16]policy.VersionRange{}
	for _, row := range table {
		cluster.Versions[row.Key.Int16()] = row.Versions
	}
	for _, name := range allSources {
		cluster.Topics[name], cluster.Partitions[name] = source(name).ID, MaxSharePartitions
	}
	return cluster
}

// catalogWithout is the catalog of a directory that has not heard of a topic yet.
func catalogWithout(c *policy.Catalog, source string) *policy.Catalog {
	cluster := newCluster()
	delete(cluster.Topics, source)
	return policy.NewCatalog(c.Policy, cluster)
}

func configured(name string) string { return strings.Replace(name, "feed.eu", "feed.*", 1) }

// newSession authenticates as the subscription acme, which is granted these topics.
func newSession(t failer, produce, consume []string) *Session {
	t.Helper()
	return sessionUnder(t, newSpec(produce, consume))
}

func newSpec(produce, consume []string) *api.Policy {
	spec := &api.Policy{
		Listener:      "test/test",
		Cluster:       &api.Cluster{Bootstrap: []string{realHost + ":9092"}},
		Routing:       &api.Policy_Ports{Ports: &api.PortsRouting{Host: publicHost, First: firstPublicPort, BrokerIds: "1-3"}},
		VirtualTopics: map[string]*api.PolicyTopic{},
		Subscriptions: map[string]*api.PolicySubscription{"acme": {
			Credentials: []*api.PolicyCredential{{Username: "acme", Verifier: policy.DecoyVerifier("acme").String()}},
			Produce:     each(produce, configured), Consume: each(consume, configured), KeepIds: []string{"kept-*"},
		}},
	}
	for name, source := range sourceOf {
		spec.VirtualTopics[configured(name)] = &api.PolicyTopic{
			Source: configured(source), Produce: &api.ProduceControls{}, Consume: &api.ConsumeControls{},
		}
	}
	return spec
}

func sessionUnder(t failer, spec *api.Policy) *Session {
	t.Helper()
	p, err := policy.Compile(spec)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return &Session{
		Relay: datapath.Relay{Scratch: new(datapath.Scratch)},
		Client: exchange.Client{
			Catalog: policy.NewCatalog(p, newCluster()), Subscription: p.Credential("acme").Subscription,
			Limits: unlimited{}, Charges: freeCharges(),
		},
	}
}

// freeCharges have every budget switched off.
func freeCharges() *budget.Charges {
	budgets := limit.NewGroup().Budgets
	charges := budgets.NewCharges("acme.", func() {})
	charges.Rules, charges.Now = &policy.Security{PerSubscription: policy.Unlimited}, time.Unix(0, 0)
	for r := range policy.Resources {
		charges.Rules.Budgets[r] = policy.Budget{Own: policy.NoBudget, Total: policy.NoBudget}
	}
	charges.MoveTo(budgets.At(budget.Broker{}))
	return charges
}

// unlimited lets everything go. Limits are tested on whole connections, in package filter.
type unlimited struct{}

func (unlimited) Wait(*exchange.Route) time.Duration            { return 0 }
func (unlimited) AddPartitions(_ *exchange.Route, more int) int { return more }
func (unlimited) FetchSize(*exchange.Route) int                 { return datapath.MaxFetchBytes }
func (unlimited) Debt(*exchange.Route) time.Duration            { return 0 }
func (unlimited) CountTraffic(*exchange.Route, int64, int64)    {}
func (unlimited) NoteProducer(int64)                            {}
func (unlimited) ProducerWait(bool) time.Duration               { return 0 }
func (unlimited) MayUse(budget.IDKind, string) bool             { return true }
func (unlimited) ShouldInspect() bool                           { return false }
func (unlimited) TryInspect(*records.Inspection) bool           { return false }
func (unlimited) InspectAll()                                   {}
func (unlimited) LearnTransaction(string, int64)                {}
func (unlimited) UseTransaction([]byte, int64) bool             { return true }

func exchangeOf(s *Session) *Exchange {
	x := &Exchange{session: s}
	x.Client = &s.Client
	return x
}
