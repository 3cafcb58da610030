package apis

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// A listener with signIn: broker passes every API that kmsg knows, and leaves what is allowed to the broker. Records still
// go through their usual handlers, for the quotas. Of the rest, only answers that hold brokers' addresses are decoded.

func (s *Session) transparent() bool { return s.Catalog.Policy.Authentication == policy.AtBroker }

// transparentHandler is nil for an API or a version that could hold an address which the gateway cannot find.
func transparentHandler(key, version int16) handler {
	versions, known := transparentVersions(key)
	if !known || !versions.Contains(version) {
		return nil
	}
	switch kmsg.Key(key) {
	case kmsg.Produce, kmsg.Fetch, kmsg.ShareFetch:
		return table[key].handler
	case kmsg.Metadata, kmsg.FindCoordinator, kmsg.DescribeCluster, kmsg.ShareAcknowledge:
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

// resolveTransparent refuses nothing. An id that the directory does not know waits for it only if that decides the quota.
func (s *Session) resolveTransparent(access policy.Access, byID bool, nameOrID []byte) *policy.Topic {
	if !byID {
		return s.Catalog.Unlisted(s.Subscription, access, string(nameOrID), policy.TopicID{})
	}
	if !s.Catalog.Exists(policy.TopicID(nameOrID)) && s.Subscription.HasNamedQuota(access) {
		s.Stale, s.unknownTopicID = true, true
		if s.MayWait {
			return nil
		}
	}
	return s.Catalog.Unlisted(s.Subscription, access, "", policy.TopicID(nameOrID))
}

// stillUnlisted is nil for a topic that passed by its id alone, if a schema or a redaction may now apply to it.
func (s *Session) stillUnlisted(t *policy.Topic, direction policy.Access) *policy.Topic {
	if t.Name == "" && s.Subscription.Converts(direction) {
		listed, _ := s.Catalog.ByID(s.Subscription, direction, t.ID)
		if listed != nil && listed.Virtual.Converts(direction) || !s.Catalog.Exists(t.ID) {
			return nil
		}
	}
	return s.Catalog.Unlisted(s.Subscription, direction, t.Name, t.ID)
}

// unreadEntrySize turns the size of a frame that is not decoded into its entries.
const unreadEntrySize = 64

type opaque struct{}

func (opaque) request(s *Session, x *Exchange, e *wire.Editor) error {
	if err := e.Need(x.Header.Size); err != nil {
		return err
	}
	if !s.BrokerReady {
		return ErrNeedsBroker
	}
	if !x.charged.decoded {
		s.noteDecoded(x, 0, 0)
	}
	if x.Header.Key == kmsg.JoinGroup.Int16() || x.Header.Key == kmsg.SyncGroup.Int16() {
		s.declared.waits = longestJoin
	}
	if err := s.admit(x, x.Header.Size, min(x.Header.Size/unreadEntrySize, MaxEntries)); err != nil {
		return err
	}
	e.Pass(x.Header.Size)
	return nil
}

func (opaque) response(s *Session, x *Exchange, size int, e *wire.Editor) error {
	err := e.Need(size)
	if err == nil {
		s.chargeAnswer(x, size, size/unreadEntrySize)
		e.Pass(size)
	}
	return err
}

type readdressed struct{ opaque }

func (readdressed) response(s *Session, x *Exchange, size int, e *wire.Editor) error {
	response := kmsg.ResponseForKey(x.Header.Key)
	response.SetVersion(x.Header.Version)
	if err := wire.DecodeResponse(e, size, response); err != nil {
		return err
	}
	if metadata, ok := response.(*kmsg.MetadataResponse); ok {
		s.readdressMetadata(metadata)
	} else {
		s.readdress(reflect.ValueOf(response).Elem())
	}
	s.chargeAnswer(x, size, tidy(reflect.ValueOf(response)))
	s.addThrottleTime(x, response)
	s.summarize(x, response)
	e.Drop(size)
	e.Send(wire.ResponseFrame(x.Header.CorrelationID, response))
	return nil
}

// readdress rewrites the broker that an answer names and those that it lists. It reports false for one with no address
// on this listener, which a list then leaves out.
func (s *Session) readdress(v reflect.Value) bool {
	for field, list := range v.Fields() {
		if !isListOfStructs(field.Type) {
			continue
		}
		if _, hasPort := field.Type.Elem().FieldByName("Port"); hasPort {
			kept := list.Slice(0, 0)
			for i := range list.Len() {
				if s.readdress(list.Index(i)) {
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
	reachable := s.advertise(int32(id.Int()), host.Addr().Interface().(*string), port.Addr().Interface().(*int32))
	if !reachable && code.IsValid() {
		id.SetInt(-1)
		port.SetInt(-1)
		code.SetInt(int64(kerr.CoordinatorNotAvailable.Code))
	}
	return reachable || code.IsValid()
}
