package apis

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/filter/wire/wiretest"
)

const correlationID = 7

// relay plays the connection around a session, one exchange at a time.
type relay struct {
	*Session
	t                  failer
	x                  Exchange
	toBroker, toClient wiretest.Pipe
	// split cuts each frame into deliveries.
	split func([]byte) []wiretest.Delivery

	brokerDown, mayRefresh bool
	// step is the result of the last attempt.
	step Step
}

// waitingFor lets a test compare a wait as it does an error.
type waitingFor wait.Reason

func (w waitingFor) Error() string { return fmt.Sprintf("a wait for reason %d", wait.Reason(w)) }

func (r *relay) conditions() exchange.Conditions {
	return exchange.Conditions{BrokerReady: !r.brokerDown, MayRefresh: r.mayRefresh}
}

func (r *relay) takeRequest(e *wire.Editor) error {
	return r.result(r.TakeRequest(&r.x, e, r.conditions()))
}

func (r *relay) takeResponse(size int, e *wire.Editor) error {
	return r.result(r.TakeResponse(&r.x, size, e, r.conditions()))
}

func (r *relay) result(step Step, err error) error {
	r.step = step
	switch step.Reason {
	case wait.None:
		return err
	case wait.MoreData:
		return wire.ErrShort
	}
	return waitingFor(step.Reason)
}

func newRelay(t failer) *relay { return relayFor(t, producible, consumable) }

func relayFor(t failer, produce, consume []string) *relay {
	return &relay{Session: newSession(t, produce, consume), t: t, split: wiretest.Whole}
}

func frameOf(request kmsg.Request) []byte {
	return wire.RequestFrame(correlationID, []byte("client"), request)
}

// feed gives step the deliveries until it stops asking for bytes.
func feed(pipe *wiretest.Pipe, deliveries []wiretest.Delivery, step func(*wire.Editor) error) error {
	err := wire.ErrShort
	for _, delivery := range deliveries {
		pipe.Deliver(delivery, func(e *wire.Editor) {
			if errors.Is(err, wire.ErrShort) {
				err = step(e)
			}
		})
	}
	return err
}

func (r *relay) begin(frame []byte) {
	h := wire.NewReader(frame, false)
	r.x.Reset(wire.RequestHeader{Size: wire.SizeBytes + int(h.Int32()), Key: h.Int16(), Version: h.Int16(), CorrelationID: h.Int32()})
	r.toBroker, r.toClient = wiretest.Pipe{}, wiretest.Pipe{}
}

// resume goes on with the current request.
func (r *relay) resume(deliveries ...wiretest.Delivery) error {
	return feed(&r.toBroker, deliveries, func(e *wire.Editor) error { return r.takeRequest(e) })
}

func (r *relay) try(request kmsg.Request) error {
	frame := frameOf(request)
	r.begin(frame)
	return r.resume(r.split(frame)...)
}

// send returns the request as the broker gets it, or nil if it gets none.
func (r *relay) send(request kmsg.Request) kmsg.Request {
	r.t.Helper()
	if err := r.try(request); err != nil || r.toBroker.Backlog.Len() > 0 {
		r.t.Fatalf("%T v%d: error %v with %d bytes left", request, request.GetVersion(), err, r.toBroker.Backlog.Len())
	}
	if r.x.Outcome != exchange.Silent && (r.x.Outcome == exchange.Answered) != (len(r.toBroker.Sent) == 0) {
		r.t.Fatalf("outcome %d, but the broker was sent %d bytes", r.x.Outcome, len(r.toBroker.Sent))
	}
	forwarded, err := r.forwarded()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
	return forwarded
}

func (r *relay) forwarded() (kmsg.Request, error) {
	frame := r.toBroker.Sent
	if len(frame) == 0 {
		return nil, nil
	}
	h := wire.NewReader(frame, false)
	size, request := h.Int32(), kmsg.RequestForKey(h.Int16())
	request.SetVersion(h.Int16())
	id := h.Int32()
	h.NullableString()
	h.Flexible = request.IsFlexible()
	blank := true
	h.Tags(func(_ int, value []byte) {
		blank = blank && request.Key() == kmsg.Produce.Int16() && len(bytes.Trim(value, "\x00")) == 0
	})
	if !blank || h.Err() != nil || int(size) != len(frame)-wire.SizeBytes || id != r.x.Header.CorrelationID {
		return nil, fmt.Errorf("the broker was sent a bad header: %q", frame)
	}
	return request, request.ReadFrom(frame[h.Used():])
}

func (r *relay) tryAnswer(frame []byte) error {
	return feed(&r.toClient, r.split(frame), func(e *wire.Editor) error { return r.takeResponse(len(frame), e) })
}

// answer returns what the client gets when the broker, if it was asked, says response.
func (r *relay) answer(response kmsg.Response) kmsg.Response {
	r.t.Helper()
	if r.x.Outcome == exchange.Answered {
		r.toClient.Sent = r.x.Answer
	} else if err := r.tryAnswer(wire.ResponseFrame(correlationID, response)); err != nil || r.toClient.Backlog.Len() > 0 {
		r.t.Fatalf("%T: error %v with %d bytes left", response, err, r.toClient.Backlog.Len())
	}
	frame, got := r.toClient.Sent, kmsg.ResponseForKey(r.x.Header.Key)
	got.SetVersion(r.x.Header.Version)
	header := wire.AppendResponseHeader(nil, correlationID, got.IsFlexible())
	binary.BigEndian.PutUint32(header, uint32(len(frame)-wire.SizeBytes))
	if !bytes.HasPrefix(frame, header) || got.ReadFrom(frame[len(header):]) != nil || !bytes.Equal(got.AppendTo(header), frame) {
		r.t.Fatalf("the client was sent a bad frame: %q", frame)
	}
	if bytes.Contains(frame, []byte(wiretest.Secret)) || bytes.Contains(frame, []byte("hg.")) || bytes.Contains(frame, []byte("__consumer")) {
		r.t.Fatalf("the client was shown something real: %q", frame)
	}
	return got
}

// refuse returns the gateway's own answer to a request that must not reach the broker.
func (r *relay) refuse(request kmsg.Request) kmsg.Response {
	r.t.Helper()
	if forwarded := r.send(request); forwarded != nil {
		r.t.Fatalf("the broker was sent %+v", forwarded)
	}
	return r.answer(nil)
}

// atEachVersion runs test at the versions of an API that the table relays.
func atEachVersion(t *testing.T, key kmsg.Key, test func(t *testing.T, version int16)) {
	for version := table[key].Versions.Min; version <= table[key].Versions.Max; version++ {
		t.Run(fmt.Sprintf("%s v%d", key.Name(), version), func(t *testing.T) { test(t, version) })
	}
}

func expect[T any](t failer, what string, got, want T) {
	t.Helper()
	if reflect.DeepEqual(got, want) {
		return
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreTypes(kmsg.Tags{})); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func expectError(t failer, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

// asDecoded leaves out what the message's version does not carry.
func asDecoded[M wiretest.Message](m M) M {
	decoded := reflect.New(reflect.TypeOf(m).Elem()).Interface().(M)
	decoded.SetVersion(m.GetVersion())
	if err := decoded.ReadFrom(m.AppendTo(nil)); err != nil {
		panic(err)
	}
	return decoded
}

// valuesOf lists the values, other than zero, of a message's fields with any of these names.
func valuesOf[T comparable](m any, names ...string) (values []T) {
	wiretest.Visit(m, func(name string, v reflect.Value) {
		v = reflect.Indirect(v)
		if !slices.Contains(names, name) || !v.IsValid() {
			return
		}
		var zero T
		if list, ok := reflect.TypeAssert[[]T](v); ok {
			values = append(values, list...)
		} else if value, ok := reflect.TypeAssert[T](v); ok && value != zero {
			values = append(values, value)
		}
	})
	return values
}

// outcomes gives each topic of a message, by name whichever way it is encoded, with the highest error code within it.
func outcomes(m any) map[string]int16 {
	nameOf := map[[16]byte]string{virtual("nothing").ID: "nothing"}
	for name := range sourceOf {
		nameOf[virtual(name).ID] = name
	}
	for _, name := range allSources {
		nameOf[source(name).ID] = name
	}
	all := map[string]int16{}
	wiretest.Visit(m, func(field string, list reflect.Value) {
		for i := 0; (field == "Topics" || field == "Resources") && i < list.Len(); i++ {
			entry := list.Index(i).Addr().Interface()
			names := valuesOf[string](entry, "Topic", "ResourceName")
			for _, id := range valuesOf[[16]byte](entry, "TopicID") {
				names = append(names, nameOf[id])
			}
			// A name and an id that disagree, or a topic listed twice, make a key that no test expects.
			key := strings.Join(slices.Compact(names), " or ")
			if _, repeated := all[key]; repeated {
				key += " again"
			}
			all[key] = slices.Max(append(valuesOf[int16](entry, "ErrorCode"), 0))
		}
	})
	return all
}
