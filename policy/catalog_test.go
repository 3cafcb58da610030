package policy

import (
	"strings"
	"testing"
)

func newTestCatalog(t *testing.T) (c *Catalog, acme, wide *Subscription) {
	t.Helper()
	p := compile(t, `"virtualTopics": {"all.*": {"source": "*", "consume": {}}}, "subscriptions": {
		"acme": {"produce": ["orders", "feed.*"], "consume": ["orders-2", "open"]}, "wide": {"consume": ["all.*"]}}`)
	return NewCatalog(p, &Cluster{
		Brokers: []Broker{{ID: 1}, {ID: 4}},
		Topics:  map[string]TopicID{"prod.orders": {1}, "prod.orders.dlq": {2}, "prod.feed.eu": {3}, "open": {4}, "__consumer_offsets": {5}},
	}), p.Credential("acme").Subscription, p.Credential("wide").Subscription
}

func describe(t *Topic) string {
	if t == nil {
		return ""
	}
	return t.Name + " " + t.Source
}

func TestANameResolvesToItsSourceOnlyInAGrantedDirection(t *testing.T) {
	c, acme, _ := newTestCatalog(t)
	for name, want := range map[string][3]string{ // to produce, consume and describe
		"orders":      {"orders prod.orders", "", "orders prod.orders"},
		"orders-2":    {"", "orders-2 prod.orders", "orders-2 prod.orders"},
		"feed.eu":     {"feed.eu prod.feed.eu", "", "feed.eu prod.feed.eu"},
		"feed.new":    {"feed.new prod.feed.new", "", "feed.new prod.feed.new"},
		"prod.orders": {}, "orders.dlq": {}, "all.open": {}, "feed": {}, "feed.a b": {}, "": {},
		"feed." + strings.Repeat("x", 240): {}, // the source's name would be too long
	} {
		for access := range Describe + 1 {
			expect(t, name+" to "+access.String(), describe(c.ByName(acme, access, []byte(name))), want[access])
		}
	}
}

func TestASourceHasANameInEachDirection(t *testing.T) {
	c, acme, _ := newTestCatalog(t)
	expect(t, "produced", describe(c.BySource(acme, Produce, "prod.orders")), "orders prod.orders")
	expect(t, "consumed", describe(c.BySourceID(acme, Consume, TopicID{1})), "orders-2 prod.orders")
	expect(t, "not granted", describe(c.BySourceID(acme, Consume, TopicID{2})), "")
}

func TestATopicIDResolvesToTheSameTopicAsItsName(t *testing.T) {
	c, acme, wide := newTestCatalog(t)
	for want, id := range map[string]TopicID{
		"orders-2 prod.orders, known": c.ByName(acme, Consume, []byte("orders-2")).ID,
		"open open, known":            {4},
		", known":                     c.ByName(wide, Consume, []byte("all.open")).ID,
		", unknown":                   {1}, // a renamed source's
	} {
		topic, known := c.ByID(acme, Consume, id)
		expect(t, "found", describe(topic)+map[bool]string{true: ", known", false: ", unknown"}[known], want)
	}
}

func TestAPrefixNeverReachesAnInternalTopic(t *testing.T) {
	c, _, wide := newTestCatalog(t)
	expect(t, "an ordinary one", describe(c.ByName(wide, Consume, []byte("all.open"))), "all.open open")
	for _, found := range []*Topic{
		c.ByName(wide, Consume, []byte("all.__consumer_offsets")), c.BySource(wide, Consume, "__consumer_offsets"), c.BySourceID(wide, Consume, TopicID{5}),
	} {
		expect(t, "an internal one", describe(found), "")
	}
}

func TestBrokersOutsideTheListenersRangeAreListed(t *testing.T) {
	c, _, _ := newTestCatalog(t)
	expect(t, "unroutable", c.Unroutable, []int32{4})
}
