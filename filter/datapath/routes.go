package datapath

import (
	"fmt"
	"hash/maphash"
	"weak"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

var errNameTooLong = fmt.Errorf("%w: a topic's name has more than %d bytes", exchange.ErrLimit, policy.MaxTopicName)

// route is a topic that one connection uses, with what each request would otherwise look up again.
type route struct {
	exchange.Route

	hasQuota, converts bool
	// source is the name or the id that the broker knows, whichever the request's version uses.
	source     string
	sourceHash uint64
	// offsets is set once a Fetch answer has been noted.
	offsets *topicOffsets
	// stored is by partition.
	stored []storedItems
}

var sourceSeed = maphash.MakeSeed()

func newRoute(t *policy.Topic, direction policy.Access, byID bool) *route {
	r := &route{
		Route:    exchange.Route{Topic: t, Direction: direction},
		hasQuota: t.Virtual.Quota(direction).IsLimited(), converts: t.Virtual.Converts(direction), source: t.Source,
	}
	if byID {
		r.source = string(t.SourceID[:])
	}
	r.sourceHash = maphash.String(sourceSeed, r.source)
	return r
}

// maxCachedRoutes bounds one connection's cache. Further topics are resolved for each request.
const maxCachedRoutes = 1024

// routeCache remembers the topics that a connection has resolved. The pointer is weak, so the garbage collector frees the
// table of an idle connection, and the old catalog that it may refer to. A busy connection fills a new one.
type routeCache struct{ table weak.Pointer[routeTable] }

// routeTable is valid for one catalog and one subscription.
type routeTable struct {
	catalog      *policy.Catalog
	subscription *policy.Subscription
	// These count the routes, and the entries of their stored.
	size, storedPartitions int
	// These are by direction.
	byName, byID [2]map[string]*route
}

// resolver finds the routes of one request.
type resolver struct {
	x         *exchange.Exchange
	table     *routeTable
	cached    map[string]*route
	direction policy.Access
	byID      bool
}

func (x *Transfer) newResolver(direction policy.Access, byID bool) resolver {
	table := x.relay.routes.table.Value()
	if table == nil || table.catalog != x.Catalog || table.subscription != x.Subscription {
		table = &routeTable{catalog: x.Catalog, subscription: x.Subscription}
		x.relay.routes.table = weak.Make(table)
	}
	cached := &table.byName[direction]
	if byID {
		cached = &table.byID[direction]
	}
	if *cached == nil {
		*cached = map[string]*route{}
	}
	return resolver{&x.Exchange, table, *cached, direction, byID}
}

// resolve returns the route of a topic as the client wrote it, or else the error code for it.
func (r *resolver) resolve(nameOrID []byte) (*route, int16) {
	if cached := r.cached[string(nameOrID)]; cached != nil {
		return cached, 0
	}
	t, code := r.x.Resolve(r.direction, r.byID, nameOrID)
	if t == nil {
		return nil, code
	}
	resolved := newRoute(t, r.direction, r.byID)
	if t.Indexed && r.table.size < maxCachedRoutes { // any other name may be one that the client made up
		r.cached[string(nameOrID)] = resolved
		r.table.size++
	}
	return resolved, 0
}

// routeSet holds the distinct routes of one request, and finds them by source, since a broker answers topics in any order.
// Unlike a map it reuses the hashes that the routes have.
type routeSet struct {
	list []*route
	// slots is an open-addressed hash table of positions in list, counted from 1. It is empty while list is short.
	slots []int32
	// converts says that rules apply to one of the routes.
	converts bool
}

// maxScannedRoutes is the longest list that is searched from end to end.
const maxScannedRoutes = 4

func (s *routeSet) reset() {
	clear(s.list)
	s.list, s.slots, s.converts = s.list[:0], s.slots[:0], false
}

func (s *routeSet) weight() int { return 8*cap(s.list) + 4*cap(s.slots) }

// add ignores a route to a source that the set has.
func (s *routeSet) add(r *route) {
	s.converts = s.converts || r.converts
	if len(s.slots) == 0 {
		if scanRoutes(s.list, r.source) != nil {
			return
		}
	} else {
		slot := findSlot(s, r.source, r.sourceHash)
		if *slot != 0 {
			return
		}
		*slot = int32(len(s.list) + 1)
	}
	s.list = append(s.list, r)
	if len(s.list) > max(maxScannedRoutes, len(s.slots)/2) {
		s.rehash()
	}
}

// rehash enlarges the table, at once to all the memory that an earlier request has left. Its size is a power of two.
func (s *routeSet) rehash() {
	size := max(8*maxScannedRoutes, 2*len(s.slots), cap(s.slots))
	if size > cap(s.slots) {
		s.slots = make([]int32, size)
	}
	s.slots = s.slots[:size]
	clear(s.slots)
	for i, r := range s.list {
		*findSlot(s, r.source, r.sourceHash) = int32(i + 1)
	}
}

// find returns the route to the source with that name or id, or nil.
func (s *routeSet) find(source []byte) *route {
	if len(s.slots) == 0 {
		return scanRoutes(s.list, source)
	}
	position := *findSlot(s, source, maphash.Bytes(sourceSeed, source))
	if position == 0 {
		return nil
	}
	return s.list[position-1]
}

func scanRoutes[Text string | []byte](list []*route, source Text) *route {
	for _, r := range list {
		if r.source == string(source) {
			return r
		}
	}
	return nil
}

// findSlot returns the slot that has the source, or else the empty one where it belongs.
func findSlot[Text string | []byte](s *routeSet, source Text, hash uint64) *int32 {
	for i := hash; ; i++ {
		slot := &s.slots[i&uint64(len(s.slots)-1)]
		if *slot == 0 || s.list[*slot-1].sourceHash == hash && s.list[*slot-1].source == string(source) {
			return slot
		}
	}
}

// addRoute records that the request is forwarded for a topic.
func (x *Transfer) addRoute(r *route) {
	x.routes.add(r)
	if !r.Indexed {
		x.Kept += exchange.EntryWeight + len(r.Name) + len(r.Source)
	}
}
