package apis

import (
	"fmt"
	"reflect"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
)

// plan is a handler's decision on a request that it has rewritten in place.
type plan[Response kmsg.Response] struct {
	// local keeps the request from the broker. The answer then starts out empty.
	local bool
	// finish rewrites the answer for the client. It may be nil.
	finish func(Response)
	// wait is what the request needs before it can be decided.
	wait wait.Wait
	// throttle has a request that is to be forwarded decided again after so long.
	throttle time.Duration
	// sent is called once the request has gone on. Until then it may be decided again, so the session must not change.
	sent func(*Exchange)
	// err ends the connection.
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
type decodedHandler[Request kmsg.Request, Response kmsg.Response] func(*Exchange, Request) plan[Response]

func decoded[Request kmsg.Request, Response kmsg.Response](decide func(*Exchange, Request) plan[Response]) handler {
	return decodedHandler[Request, Response](decide)
}

func (decide decodedHandler[Request, Response]) request(x *Exchange, e *wire.Editor) (wait.Wait, error) {
	request := kmsg.RequestForKey(x.Header.Key).(Request)
	clientID, err := wire.DecodeRequest(e, x.Header, request)
	if err != nil {
		return wait.Wait{}, err
	}
	entries := clearUnknownTags(reflect.ValueOf(request))
	x.NoteDecoded(entries, droppedBytes(x, request))
	if entries > exchange.MaxEntries {
		return wait.Wait{}, exchange.ErrTooManyEntries
	}

	p := decide(x, request)
	switch {
	case p.err != nil || p.wait.Pending():
		return p.wait, p.err
	case x.Attempt.IDTooLong:
		return wait.Wait{}, exchange.ErrIDTooLong
	case x.Attempt.NeedsRefresh():
		return wait.For(wait.Directory), nil
	case p.local:
		p.answerLocally(x, request.ResponseKind())
		e.Drop(x.Header.Size)
		return wait.Wait{}, nil
	case p.throttle > 0:
		return x.Throttle(p.throttle), nil
	case !x.Attempt.BrokerReady:
		return wait.For(wait.BrokerConnection), nil
	}

	frame := wire.RequestFrame(x.Header.CorrelationID, clientID, request)
	w, err := x.admitDecoded(request, len(frame), entries)
	if err != nil || w.Pending() {
		return w, err
	}
	x.Decoded, x.brokerVersion = request, request.GetVersion()
	x.finish = func(response kmsg.Response) int { return p.finishAnswer(x, response) }
	// A name is kept as the client wrote it and as the broker gets it, and each of those twice.
	x.Kept = entries*exchange.EntryWeight + 2*(x.Header.Size+len(frame))
	e.Send(frame)
	e.Drop(x.Header.Size)
	if p.sent != nil {
		p.sent(x)
	}
	return wait.Wait{}, nil
}

// admitDecoded applies the limits and the budgets to a request that has its source names, and is then that size.
func (x *Exchange) admitDecoded(request kmsg.Request, size, entries int) (wait.Wait, error) {
	if size > maxRewrittenSize {
		return wait.Wait{}, fmt.Errorf("%w: the request has more than %d bytes under its source names", exchange.ErrLimit, maxRewrittenSize)
	}
	if x.Cost.HashesKeys && max(entries, x.Entries) > exchange.MaxChosenKeys {
		w, err := x.CheckChosenKeys(x.chosenKeys(reflect.ValueOf(request).Elem()))
		if err != nil || w.Pending() {
			return w, err
		}
	}
	return x.Admit(size, max(entries, x.Partitions))
}

// finishAnswer makes an answer fit for the client, and counts its entries.
func (p *plan[Response]) finishAnswer(x *Exchange, response kmsg.Response) (entries int) {
	if p.finish != nil {
		p.finish(response.(Response))
	}
	response.SetVersion(x.Header.Version)
	return clearUnknownTags(reflect.ValueOf(response))
}

func (p *plan[Response]) answerLocally(x *Exchange, response kmsg.Response) {
	entries := p.finishAnswer(x, response)
	x.Spend(0, exchange.GatewayWork(0, entries))
	x.addThrottleTime(response)
	x.summarize(response)
	x.AnswerWith(response)
}

func (decodedHandler[Request, Response]) response(x *Exchange, size int, e *wire.Editor) (wait.Wait, error) {
	response := kmsg.ResponseForKey(x.Header.Key)
	response.SetVersion(x.brokerVersion)
	if err := wire.DecodeResponse(e, size, response); err != nil {
		return wait.Wait{}, err
	}
	x.noteBrokerCodes(response)
	entries := x.finish(response)
	if x.Attempt.NeedsRefresh() {
		return wait.For(wait.Directory), nil
	}
	x.ChargeAnswer(size, max(entries, size/unreadEntrySize)) // finish may have left out most of them
	x.addThrottleTime(response)
	x.summarize(response)
	e.Drop(size)
	e.Send(wire.ResponseFrameIn(make([]byte, 0, size+size/8), x.Header.CorrelationID, response))
	return wait.Wait{}, nil
}

// addThrottleTime tells the client the broker's figure, or that of the budgets if it is larger.
func (x *Exchange) addThrottleTime(response kmsg.Response) {
	throttled, ok := response.(interface {
		kmsg.ThrottleResponse
		kmsg.SetThrottleResponse
	})
	if own := x.BudgetThrottle(); ok && own > 0 {
		brokers, _ := throttled.Throttle()
		throttled.SetThrottle(max(brokers, int32(own.Milliseconds()), 1))
	}
}

var tagsType = reflect.TypeFor[kmsg.Tags]()

// clearUnknownTags counts a message's entries, and clears the tagged fields that kmsg would pass on unread, which count too. Kafka adds
// such fields without a new version, and one could carry a name, an address or a privilege.
func clearUnknownTags(v reflect.Value) (entries int) {
	switch v.Kind() {
	case reflect.Pointer:
		return clearUnknownTags(v.Elem())
	case reflect.Slice:
		element := v.Type().Elem().Kind()
		if element != reflect.Uint8 && element != reflect.Int8 {
			entries = v.Len()
		}
		for i := 0; element == reflect.Struct && i < v.Len(); i++ {
			entries += clearUnknownTags(v.Index(i))
		}
	case reflect.Struct:
		if v.Type() == tagsType {
			entries = v.Addr().Interface().(*kmsg.Tags).Len()
			v.SetZero()
			return entries
		}
		for i := range v.NumField() { //nolint:modernize // Fields would also build each field's description
			entries += clearUnknownTags(v.Field(i))
		}
	}
	return entries
}
