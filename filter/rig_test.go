package filter

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/apis"
	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/trace"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/payload"
	"github.com/headgate/headgate/policy"
)

const (
	password      = "correct horse"
	bootstrapPort = 9000
	firstPort     = 9001 // of broker 1
)

var (
	epoch    = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	sourceID = policy.TopicID{1}
	ordersID = (&policy.Topic{Name: "orders", Source: "internal.orders"}).PublicID(sourceID)
	verifier = sync.OnceValue(func() string { return policy.NewVerifier("acme", password).String() })
)

// testSecurity takes no random sample of batches, and has memory for few requests.
var testSecurity = &api.Security{
	Request:     &api.RequestSecurity{InspectOneIn: new(int64(-1))},
	Budget:      &api.Budget{RequestMemoryBytes: new(int64(4 << 20))},
	TotalBudget: &api.TotalBudget{RequestMemoryBytes: new(int64(8 << 20))},
}

// failer is what *testing.T and *rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// world is a gateway in simulated time.
type world struct {
	t       failer
	now     time.Time
	out     Output
	sockets []*socket

	spec      *api.Policy
	cluster   *policy.Cluster
	catalog   *policy.Catalog
	identity  sasl.Mechanism
	limits    *limit.Group
	tokens    map[string]auth.Token
	withdrawn auth.SigningKey
	traces    trace.Recorder
	// producers is what the coordinator says of each transactional id. It is nil while that cannot be reached.
	producers map[string]int64
	lookups   int
	draining  bool
	busy      bool

	jobs, refreshes []func()
	events          []Event
	rules           [2]map[string]*payload.Rules
	tallies         []payload.Counts
}

func newWorld(t failer) *world {
	w := &world{t: t, now: epoch, limits: limit.NewGroup(), cluster: newCluster(), spec: &api.Policy{
		Listener: "external/public",
		Cluster:  &api.Cluster{Bootstrap: []string{"kafka-1:9092"}},
		Routing:  &api.Policy_Ports{Ports: &api.PortsRouting{Host: "gateway", First: firstPort, BrokerIds: "1-3"}},
		VirtualTopics: map[string]*api.PolicyTopic{
			"orders": {Source: "internal.orders", Produce: &api.ProduceControls{}, Consume: &api.ConsumeControls{}},
			"fresh":  {Source: "fresh", Produce: &api.ProduceControls{}},
		},
		Subscriptions: map[string]*api.PolicySubscription{"acme": {
			Credentials: []*api.PolicyCredential{{Username: "acme", Verifier: verifier()}},
			Produce:     []string{"orders", "fresh"}, Consume: []string{"orders"},
		}},
	}}
	w.publish()
	return w
}

func newCluster() *policy.Cluster {
	cluster := &policy.Cluster{
		ID: "cluster", Topics: map[string]policy.TopicID{"internal.orders": sourceID}, Versions: map[int16]policy.VersionRange{},
		Partitions: map[string]int{"internal.orders": apis.MaxSharePartitions, "fresh": 500},
		Brokers: []policy.Broker{
			{ID: 1, Host: "kafka-1", Port: 9092, Address: netip.MustParseAddrPort("192.0.2.1:9092")},
			{ID: 2, Host: "192.0.2.2", Port: 9092, Address: netip.MustParseAddrPort("192.0.2.2:9092")},
		},
	}
	for key := range int16(kmsg.MaxKey + 1) {
		cluster.Versions[key] = policy.VersionRange{Max: 99}
	}
	return cluster
}

// publish puts the spec and the cluster into force, and ends the refreshes that were asked for.
func (w *world) publish() {
	spec := proto.CloneOf(w.spec)
	spec.Security = policy.MergeSecurity(testSecurity, w.spec.GetSecurity())
	compiled, err := policy.Compile(spec)
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	w.catalog = policy.NewCatalog(compiled, w.cluster)
	refreshes := w.refreshes
	w.refreshes = nil
	for _, done := range refreshes {
		if done != nil {
			done()
		}
	}
	w.pass(0)
}

func (w *world) Catalog() *policy.Catalog                                 { return w.catalog }
func (w *world) Identity() sasl.Mechanism                                 { return w.identity }
func (w *world) Refresh(done func())                                      { w.refreshes = append(w.refreshes, done) }
func (w *world) Limits() *limit.Group                                     { return w.limits }
func (w *world) KeyWithdrawn(_ policy.Provider, key auth.SigningKey) bool { return key == w.withdrawn }
func (w *world) Traces() *trace.Recorder                                  { return &w.traces }
func (w *world) Draining() bool                                           { return w.draining }
func (w *world) Report(event Event)                                       { w.events = append(w.events, event) }

func (w *world) CheckToken(from clientip.Address, token string, done func(auth.Token)) bool {
	verdict, known := w.tokens[token]
	if !known {
		verdict.Err = errors.New("bad signature")
	}
	return w.Compute(from, func() { done(verdict) })
}

func (w *world) DescribeTransaction(id string, done func(int64, error)) {
	w.lookups++
	w.Compute(clientip.Address{}, func() {
		switch producerID, known := w.producers[id]; {
		case w.producers == nil:
			done(0, errors.New("no coordinator"))
		case known:
			done(producerID, nil)
		default:
			done(-1, nil)
		}
	})
}

// useUp spends all of acme's burst of one of the rates at broker 1.
func (w *world) useUp(r policy.Resource) {
	w.pass(budget.BurstWindow)
	allowed := w.catalog.Policy.Security.Budgets[r]
	w.scope().Rates[r].Spend("acme.", allowed.Own*int(budget.BurstWindow.Seconds()), allowed, w.now)
}

func (w *world) scope() *budget.Scope {
	return w.limits.Budgets.At(budget.Broker{Cluster: "cluster", ID: 1})
}

// held is how much of a capacity is in use, in the gateway or at broker 1.
func (w *world) held(r policy.Resource) int { return w.scope().Capacities[r].Used() }

func (w *world) Rules(topic string, direction policy.Access) *payload.Rules {
	return w.rules[direction][topic]
}
func (w *world) Convert(_ string, job func()) bool { return w.Compute(clientip.Address{}, job) }
func (w *world) CountRecords(_, _ string, counts payload.Counts) {
	w.tallies = append(w.tallies, counts)
}

func (w *world) Compute(_ clientip.Address, job func()) bool {
	if !w.busy {
		w.jobs = append(w.jobs, job)
	}
	return !w.busy
}

// pass moves the clock, and gives every connection the wakes that it asks for on the way.
func (w *world) pass(length time.Duration) {
	for end := w.now.Add(length); ; {
		for len(w.jobs) > 0 {
			job := w.jobs[0]
			w.jobs = w.jobs[1:]
			job()
		}
		var next *socket
		for _, s := range w.sockets {
			if !s.wakeAt.IsZero() && !s.wakeAt.After(end) && (next == nil || s.wakeAt.Before(next.wakeAt)) {
				next = s
			}
		}
		if next == nil {
			w.now = end
			return
		}
		if next.wakeAt.After(w.now) {
			w.now = next.wakeAt
		}
		next.call(input{})
	}
}

func (w *world) lastEvent(want EventKind) Event {
	w.t.Helper()
	if len(w.events) == 0 || w.events[len(w.events)-1].Kind != want {
		w.t.Fatalf("the last event is not of kind %d: %+v", want, w.events)
	}
	return w.events[len(w.events)-1]
}

// socket stands in for the proxy around one connection.
type socket struct {
	*world
	conn              *Conn
	wakeAt            time.Time
	congested, unread bool
	// unreadAnswers says that the proxy holds some answers, though not enough to be congested.
	unreadAnswers bool
	bufferLimit   int
	requests      int32

	dial                *Dial
	toBroker, toClient  []byte
	paused, brokerEnded bool
	clientEnded         bool
	closed              Close
	closedAt            time.Time
}

func (w *world) connect(port uint16) *socket { return w.connectAs(from("198.51.100.7"), port) }

func from(ip string) Peer {
	address := netip.AddrPortFrom(netip.MustParseAddr(ip), 40000)
	return Peer{Direct: address, Claimed: address}
}

func (w *world) connectAs(peer Peer, port uint16) *socket {
	s := &socket{world: w}
	s.conn = NewConn(w, peer, func() { s.wakeAt = w.now }, w.now)
	s.conn.Dialled.Port = port
	w.sockets = append(w.sockets, s)
	s.call(input{})
	return s
}

// input is what happens on a socket at one moment.
type input struct {
	Now                                 time.Time
	FromClient, FromBroker              [][]byte
	ClientEnded, BrokerEnded            bool
	Congested, Drained, BrokerCongested bool
}

// callConn gives the connection what has happened on one of its sides, or else wakes it.
func (s *socket) callConn(in input) {
	proxy := Input{Now: in.Now, Congested: in.Congested, Drained: in.Drained, BrokerCongested: in.BrokerCongested}
	switch {
	case in.FromClient != nil || in.ClientEnded:
		proxy.Bytes, proxy.Ended = in.FromClient, in.ClientEnded
		s.conn.ClientBytes(proxy, &s.out)
	case in.FromBroker != nil || in.BrokerEnded:
		proxy.Bytes, proxy.Ended = in.FromBroker, in.BrokerEnded
		s.conn.BrokerBytes(proxy, &s.out)
	default:
		s.conn.Wake(proxy, &s.out)
	}
}

func (s *socket) call(in input) {
	in.Now, in.Congested, in.BrokerCongested, s.wakeAt = s.now, s.congested, s.unread, time.Time{}
	in.Drained = !s.congested && !s.unreadAnswers && in.FromBroker == nil
	out := &s.out
	s.callConn(in)
	if out.Dial != nil {
		s.dial = out.Dial
	}
	s.toBroker, s.toClient = apply(s.toBroker, out.ToBroker, in.FromClient), apply(s.toClient, out.ToClient, in.FromBroker)
	s.paused, s.brokerEnded = out.Paused, s.brokerEnded || out.EndBroker
	s.clientEnded = s.clientEnded || out.EndClient
	s.bufferLimit = out.BufferLimit
	if s.dial == nil && (len(s.toBroker) > 0 || s.brokerEnded) {
		s.t.Fatalf("something went upstream before a broker was chosen")
	}
	if out.Close != StayOpen {
		s.closed, s.closedAt = out.Close, s.now
	}
	if s.wakeAt.IsZero() {
		s.wakeAt = out.WakeAt
	}
}

func apply(sent []byte, edit wire.Edit, arrived [][]byte) []byte {
	all := bytes.Join(arrived, nil)
	return slices.Concat(sent, bytes.Join(edit.Pieces, nil), all[len(all)-edit.InPlace:])
}

func (s *socket) write(data []byte) {
	s.call(input{FromClient: [][]byte{bytes.Clone(data)}})
	s.pass(0)
}

func (s *socket) frame(request kmsg.Request) []byte {
	s.requests++
	return wire.RequestFrame(s.requests, []byte("test"), request)
}

func (s *socket) send(requests ...kmsg.Request) {
	var frames []byte
	for _, request := range requests {
		frames = append(frames, s.frame(request)...)
	}
	s.write(frames)
}

func (s *socket) cut(stream *[]byte) []byte {
	s.t.Helper()
	if len(*stream) < 4 || len(*stream) < 4+int(binary.BigEndian.Uint32(*stream)) {
		s.t.Fatalf("no whole frame in %d bytes; closed: %d; events: %+v", len(*stream), s.closed, s.events)
	}
	size := 4 + int(binary.BigEndian.Uint32(*stream))
	frame := (*stream)[:size]
	*stream = (*stream)[size:]
	return frame
}

func editorOf(frame []byte) *wire.Editor {
	e := &wire.Editor{}
	e.Begin(&wire.Backlog{}, [][]byte{frame})
	return e
}

// answerTo reads the client's next answer, which must be of that request's kind, and returns its correlation id too.
func (s *socket) answerTo(request kmsg.Request) (kmsg.Response, int32) {
	s.t.Helper()
	frame, response := s.cut(&s.toClient), request.ResponseKind()
	if err := wire.DecodeResponse(editorOf(frame), len(frame), response); err != nil {
		s.t.Fatalf("decoding %T: %v", response, err)
	}
	return response, int32(binary.BigEndian.Uint32(frame[4:]))
}

func receive[Response kmsg.Response](s *socket, request kmsg.Request) Response {
	s.t.Helper()
	response, _ := s.answerTo(request)
	return response.(Response)
}

func call[Response kmsg.Response](s *socket, request kmsg.Request) Response {
	s.t.Helper()
	s.send(request)
	return receive[Response](s, request)
}

// brokerReads takes the next request that reached the broker.
func (s *socket) brokerReads() (kmsg.Request, int32) {
	s.t.Helper()
	frame := s.cut(&s.toBroker)
	e := editorOf(frame)
	header, _ := wire.PeekRequestHeader(e, len(frame))
	request := kmsg.RequestForKey(header.Key)
	if _, err := wire.DecodeRequest(e, header, request); err != nil {
		s.t.Fatalf("decoding %T: %v", request, err)
	}
	return request, header.CorrelationID
}

func (s *socket) brokerWrites(data []byte) {
	s.call(input{FromBroker: [][]byte{bytes.Clone(data)}})
	s.pass(0)
}

// brokerAnswers has the broker answer its next request, with what fill makes of an empty answer.
func (s *socket) brokerAnswers(fill ...func(kmsg.Request, kmsg.Response)) kmsg.Request {
	s.t.Helper()
	request, id := s.brokerReads()
	response := request.ResponseKind()
	for _, f := range fill {
		f(request, response)
	}
	s.brokerWrites(wire.ResponseFrame(id, response))
	return request
}

func handshake(version int16, mechanism string) *kmsg.SASLHandshakeRequest {
	return &kmsg.SASLHandshakeRequest{Version: version, Mechanism: mechanism}
}

func plainLogin(username, password string) *kmsg.SASLAuthenticateRequest {
	return &kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: []byte("\x00" + username + "\x00" + password)}
}

func (s *socket) authenticate() *socket {
	s.t.Helper()
	call[*kmsg.SASLHandshakeResponse](s, handshake(1, policy.Plain))
	if code := call[*kmsg.SASLAuthenticateResponse](s, plainLogin("acme", password)).ErrorCode; code != 0 {
		s.t.Fatalf("authentication failed with code %d", code)
	}
	return s
}

// linked returns a connection that has authenticated and reached broker 1.
func (w *world) linked() *socket { return w.connect(firstPort).authenticate().link() }

func (s *socket) link() *socket {
	s.send(heartbeat())
	s.brokerAnswers()
	s.brokerAnswers()
	s.answerTo(heartbeat())
	return s
}

func (s *socket) expectOpen(open bool) {
	s.t.Helper()
	if open != (s.closed == StayOpen) {
		s.t.Fatalf("after %v, open is %t; events: %+v", s.now.Sub(epoch), !open, s.events)
	}
}

func heartbeat() *kmsg.HeartbeatRequest { return &kmsg.HeartbeatRequest{Version: 4, Group: "readers"} }

func versions() *kmsg.ApiVersionsRequest { return &kmsg.ApiVersionsRequest{} }

// batch is the header of a record batch that claims so many records, padded to size bytes.
func batch(size, records int) []byte {
	header := kmsg.RecordBatch{Length: int32(size - 12), Magic: 2, ProducerID: -1, NumRecords: int32(records), LastOffsetDelta: int32(records - 1)}
	encoded := header.AppendTo(nil)
	return append(encoded, make([]byte, size-len(encoded))...)
}

// produce writes size bytes to each topic, by name.
func produce(acks int16, size int, topics ...string) *kmsg.ProduceRequest {
	request := &kmsg.ProduceRequest{Version: 9, Acks: acks, TimeoutMillis: 30000}
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.ProduceRequestTopic{
			Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch(size, 1)}},
		})
	}
	return request
}

func produceByID(id policy.TopicID) *kmsg.ProduceRequest {
	request := produce(-1, 100, "")
	request.Version, request.Topics[0].TopicID = 13, id
	return request
}

func fetch() *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.MaxBytes, request.MaxWaitMillis = 17, 1<<20, 500
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.PartitionMaxBytes = 1 << 20
	request.Topics = []kmsg.FetchRequestTopic{{TopicID: ordersID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	return request
}

func fetched(records []byte) *kmsg.FetchResponse {
	partition := kmsg.NewFetchResponseTopicPartition()
	partition.RecordBatches = records
	return &kmsg.FetchResponse{Version: 17, Topics: []kmsg.FetchResponseTopic{
		{TopicID: sourceID, Partitions: []kmsg.FetchResponseTopicPartition{partition}},
	}}
}

func acknowledge(request kmsg.Request, response kmsg.Response) {
	produced, ok := request.(*kmsg.ProduceRequest)
	if !ok {
		return
	}
	answer := response.(*kmsg.ProduceResponse)
	for _, topic := range produced.Topics {
		answer.Topics = append(answer.Topics, kmsg.ProduceResponseTopic{
			Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{kmsg.NewProduceResponseTopicPartition()},
		})
	}
}
