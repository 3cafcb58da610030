package apis

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// A listener with signIn: broker passes every API that kmsg knows, and leaves what is allowed to the broker. Records still
// go through their usual handlers, for the quotas. Of the rest, only answers that hold brokers' addresses are decoded.

// transparentHandler is nil for an API or a version that could hold an address which the gateway cannot find.
func transparentHandler(key, version int16) handler {
	versions, known := transparentVersions(key)
	if !known || !versions.Contains(version) {
		return nil
	}
	switch kmsg.Key(key) {
	case kmsg.Produce, kmsg.Fetch, kmsg.ShareFetch:
		return table[key].handler
	case kmsg.Metadata:
		return metadataAnswer{handler: opaque{}}
	case kmsg.FindCoordinator, kmsg.DescribeCluster, kmsg.ShareAcknowledge:
		return readdressed{}
	}
	return opaque{}
}

func transparentVersions(key int16) (policy.VersionRange, bool) {
	if key == kmsg.Produce.Int16() || key == kmsg.Fetch.Int16() || key == kmsg.ShareFetch.Int16() {
		return table[key].Versions, true
	}
	request := kmsg.RequestForKey(key)
	if request == nil {
		return policy.VersionRange{}, false
	}
	return policy.VersionRange{Max: request.MaxVersion()}, true
}

// NarrowTransparent cuts a broker's list of APIs down to what passes through a transparent listener.
func NarrowTransparent(keys []kmsg.ApiVersionsResponseApiKey) []kmsg.ApiVersionsResponseApiKey {
	return keep(keys, func(k *kmsg.ApiVersionsResponseApiKey) bool {
		passing, known := transparentVersions(k.ApiKey)
		if k.ApiKey == kmsg.Produce.Int16() {
			passing.Min = 0 // as in Versions
		}
		both, overlap := passing.Overlap(policy.VersionRange{Min: k.MinVersion, Max: k.MaxVersion})
		k.MinVersion, k.MaxVersion = both.Min, both.Max
		return known && overlap
	})
}

// unreadEntrySize turns the size of a frame that is not decoded into its entries.
const unreadEntrySize = 64

type opaque struct{}

func (opaque) request(x *Exchange, e *wire.Editor) (wait.Wait, error) {
	if err := e.Need(x.Header.Size); err != nil {
		return wait.Wait{}, err
	}
	if !x.Attempt.BrokerReady {
		return wait.For(wait.BrokerConnection), nil
	}
	x.NoteUndecoded()
	if x.Header.Key == kmsg.JoinGroup.Int16() || x.Header.Key == kmsg.SyncGroup.Int16() {
		x.Attempt.Declared.MaxBrokerWait = longestJoin
	}
	w, err := x.Admit(x.Header.Size, min(x.Header.Size/unreadEntrySize, exchange.MaxEntries))
	if err != nil || w.Pending() {
		return w, err
	}
	e.Pass(x.Header.Size)
	return wait.Wait{}, nil
}

func (opaque) response(x *Exchange, size int, e *wire.Editor) (wait.Wait, error) {
	err := e.Need(size)
	if err == nil {
		x.ChargeAnswer(size, size/unreadEntrySize)
		e.Pass(size)
	}
	return wait.Wait{}, err
}

type readdressed struct{ opaque }

func (readdressed) response(x *Exchange, size int, e *wire.Editor) (wait.Wait, error) {
	response := kmsg.ResponseForKey(x.Header.Key)
	response.SetVersion(x.Header.Version)
	if err := wire.DecodeResponse(e, size, response); err != nil {
		return wait.Wait{}, err
	}
	x.readdress(reflect.ValueOf(response).Elem())
	x.ChargeAnswer(size, clearUnknownTags(reflect.ValueOf(response)))
	x.addThrottleTime(response)
	x.summarize(response)
	e.Drop(size)
	e.Send(wire.ResponseFrame(x.Header.CorrelationID, response))
	return wait.Wait{}, nil
}

// readdress rewrites the broker that an answer names and those that it lists. It reports false for one with no address
// on this listener, which a list then leaves out.
func (x *Exchange) readdress(v reflect.Value) bool {
	for field, list := range v.Fields() {
		if !isListOfStructs(field.Type) {
			continue
		}
		if _, hasPort := field.Type.Elem().FieldByName("Port"); hasPort {
			kept := list.Slice(0, 0)
			for i := range list.Len() {
				if x.readdress(list.Index(i)) {
					kept = reflect.Append(kept, list.Index(i))
				}
			}
			list.Set(kept)
		}
	}
	host, port, code := v.FieldByName("Host"), v.FieldByName("Port"), v.FieldByName("ErrorCode")
	if !host.IsValid() || host.String() == "" {
		return true
	}
	id := v.FieldByName("NodeID")
	reachable := x.Advertise(int32(id.Int()), host.Addr().Interface().(*string), port.Addr().Interface().(*int32))
	if !reachable && code.IsValid() {
		id.SetInt(-1)
		port.SetInt(-1)
		code.SetInt(int64(kerr.CoordinatorNotAvailable.Code))
	}
	return reachable || code.IsValid()
}
