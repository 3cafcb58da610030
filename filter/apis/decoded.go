package apis

import (
	"fmt"
	"reflect"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/wire"
)

// plan is a handler's decision on a request that it has rewritten in place.
type plan[Response kmsg.Response] struct {
	// local keeps the request from the broker. The answer then starts out empty.
	local bool
	// finish rewrites the answer for the client. It may be nil.
	finish func(Response)
	// wait has the request decided again after so long.
	wait time.Duration
	// sent is called once the request has gone on. Until then it may be decided again, so the session must not change.
	sent func(*Exchange)
	// err ends the connection, unless it says what the request needs.
	err error
}

func forward[Response kmsg.Response](finish func(Response)) plan[Response] {
	return plan[Response]{finish: finish}
}

func answer[Response kmsg.Response](finish func(Response)) plan[Response] {
	return plan[Response]{local: true, finish: finish}
}

// forwardIf is for requests that are left with nothing to ask when all their topics are refused.
func forwardIf[Response kmsg.Response](needed bool, finish func(Response)) plan[Response] {
	return plan[Response]{local: !needed, finish: finish}
}

// decodedHandler relays an API off the data path, by decoding its frames whole.
type decodedHandler[Request kmsg.Request, Response kmsg.Response] func(*Session, Request) plan[Response]

func decoded[Request kmsg.Request, Response kmsg.Response](decide func(*Session, Request) plan[Response]) handler {
	return decodedHandler[Request, Response](decide)
}

func (decide decodedHandler[Request, Response]) request(s *Session, x *Exchange, e *wire.Editor) error {
	request := kmsg.RequestForKey(x.Header.Key).(Request)
	clientID, err := wire.DecodeRequest(e, x.Header, request)
	if err != nil {
		return err
	}
	entries := tidy(reflect.ValueOf(request))
	s.noteDecoded(x, entries, droppedBytes(x, request))
	if entries > MaxEntries {
		return errTooManyEntries
	}
	p := decide(s, request)
	finish := func(response kmsg.Response) (entries int) {
		if p.finish != nil {
			p.finish(response.(Response))
		}
		response.SetVersion(x.Header.Version)
		return tidy(reflect.ValueOf(response))
	}
	switch {
	case p.err != nil:
		return p.err
	case s.idTooLong:
		return errIDTooLong
	case s.needsLookup():
		return ErrNeedsLookup
	case p.local:
		response := request.ResponseKind()
		s.spend(0, gatewayWork(0, finish(response)))
		s.addThrottleTime(x, response)
		s.summarize(x, response)
		x.AnswerWith(response)
	case p.wait > 0:
		return s.throttle(p.wait)
	case !s.BrokerReady:
		return ErrNeedsBroker
	default:
		frame := wire.RequestFrame(x.Header.CorrelationID, clientID, request)
		if len(frame) > maxRewrittenSize {
			return fmt.Errorf("%w: the request has more than %d bytes under its source names", ErrLimit, maxRewrittenSize)
		}
		if x.cost.hashesKeys && max(entries, x.moved.entries) > MaxChosenKeys {
			if err := s.checkChosen(s.chosenKeys(reflect.ValueOf(request).Elem())); err != nil {
				return err
			}
		}
		if err := s.admit(x, len(frame), max(entries, x.moved.partitions)); err != nil {
			return err
		}
		// A name is kept as the client wrote it and as the broker gets it, and each of those twice.
		x.brokerVersion, x.finish, x.kept = request.GetVersion(), finish, entries*entryWeight+2*(x.Header.Size+len(frame))
		x.request = request
		e.Send(frame)
		if p.sent != nil {
			p.sent(x)
		}
	}
	e.Drop(x.Header.Size)
	return nil
}

func (decodedHandler[Request, Response]) response(s *Session, x *Exchange, size int, e *wire.Editor) error {
	response := kmsg.ResponseForKey(x.Header.Key)
	response.SetVersion(x.brokerVersion)
	if err := wire.DecodeResponse(e, size, response); err != nil {
		return err
	}
	s.noteBrokerCodes(x, response)
	s.unknownTopicID = false
	entries := x.finish(response)
	if s.needsLookup() {
		return ErrNeedsLookup
	}
	s.chargeAnswer(x, size, max(entries, size/unreadEntrySize)) // finish may have left out most of them
	s.addThrottleTime(x, response)
	s.summarize(x, response)
	e.Drop(size)
	e.Send(wire.ResponseFrameIn(make([]byte, 0, size+size/8), x.Header.CorrelationID, response))
	return nil
}

// addThrottleTime tells the client the broker's figure, or that of the budgets if it is larger.
func (s *Session) addThrottleTime(x *Exchange, response kmsg.Response) {
	throttled, ok := response.(interface {
		kmsg.ThrottleResponse
		kmsg.SetThrottleResponse
	})
	if own := s.budgetThrottle(x); ok && own > 0 {
		brokers, _ := throttled.Throttle()
		throttled.SetThrottle(max(brokers, int32(own.Milliseconds()), 1))
	}
}

var tagsType = reflect.TypeFor[kmsg.Tags]()

// tidy counts a message's entries, and clears the tagged fields that kmsg would pass on unread, which count too. Kafka adds
// such fields without a new version, and one could carry a name, an address or a privilege.
func tidy(v reflect.Value) (entries int) {
	switch v.Kind() {
	case reflect.Pointer:
		return tidy(v.Elem())
	case reflect.Slice:
		element := v.Type().Elem().Kind()
		if element != reflect.Uint8 && element != reflect.Int8 {
			entries = v.Len()
		}
		for i := 0; element == reflect.Struct && i < v.Len(); i++ {
			entries += tidy(v.Index(i))
		}
	case reflect.Struct:
		if v.Type() == tagsType {
			entries = v.Addr().Interface().(*kmsg.Tags).Len()
			v.SetZero()
			return entries
		}
		for i := range v.NumField() { //nolint:modernize // Fields would also build each field's description
			entries += tidy(v.Field(i))
		}
	}
	return entries
}
