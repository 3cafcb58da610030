package apis

import (
	"math"
	"strings"
	"time"
)

// A client is stuck if it asks for a coordinator again between these times. librdkafka also asks each second while it
// connects to one, and every ten minutes when all is well.
const stuckAfter, stuckWithin = 10 * time.Second, 5 * time.Minute

// unlistedBroker stands in for a transaction's coordinator that is to be forgotten. librdkafka takes that one's address from
// Metadata, and only a broker that it does not know makes it ask for that again.
const unlistedBroker = math.MaxInt32

// lastCoordinator is the one that a connection last asked for, and since when it has been asking.
type lastCoordinator struct {
	librdkafka bool
	key        string
	since      time.Time
}

// mustForgetCoordinator reports that the client is not to be told the coordinator, this once. librdkafka takes up a
// coordinator's address only when its broker id changes, and a placement changes the address alone. It keeps asking while
// it cannot reach the old one. Other clients may ask before each request, and pass the error on.
func (x *Exchange) mustForgetCoordinator(key string) bool {
	last := &x.session.coordinator
	if !last.librdkafka || x.Catalog.Paths == nil {
		return false
	}
	switch asking := x.Now.Sub(last.since); {
	case key != last.key || asking > stuckWithin:
		last.key, last.since = key, x.Now
	case asking >= stuckAfter:
		last.since = time.Time{}
		return true
	}
	return false
}

// NoteSoftware takes the name that a client gives in ApiVersions. librdkafka's wrappers each have their own.
func (s *Session) NoteSoftware(name string) {
	s.coordinator.librdkafka = strings.Contains(name, "rdkafka") || strings.Contains(name, "confluent-kafka")
}
