package apis

import (
	"cmp"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/wire"
	"github.com/headgate/headgate/policy"
)

// advertise replaces a broker's real address with the listener's. It reports false if the listener cannot reach the broker.
func (s *Session) advertise(brokerID int32, host *string, port *int32) (ok bool) {
	*host, *port, ok = s.Catalog.Advertise(brokerID, *host)
	return ok
}

// noticeBroker compares what a broker says of another with the directory.
func (s *Session) noticeBroker(id int32, host string, port int32) {
	var known []policy.Broker
	if s.Catalog.Cluster != nil {
		known = s.Catalog.Cluster.Brokers
	}
	i, found := slices.BinarySearchFunc(known, id, func(b policy.Broker, id int32) int { return cmp.Compare(b.ID, id) })
	if !found || known[i].Host != host || known[i].Port != port {
		s.Stale = true
	}
}

const operationsNotAsked = math.MinInt32

// limitOperations narrows the gateway's own rights, as a broker reports them, to those that the client has through it.
func limitOperations(reported *int32, allowed ...kmsg.ACLOperation) {
	if *reported == operationsNotAsked {
		return
	}
	var mask int32
	for _, operation := range allowed {
		mask |= 1 << operation
	}
	*reported &= mask
}

func findCoordinator(s *Session, request *kmsg.FindCoordinatorRequest) plan[*kmsg.FindCoordinatorResponse] {
	const group, transaction = 0, 1
	type coordinator = kmsg.FindCoordinatorResponseCoordinator
	none := func(key string, code int16) coordinator {
		return coordinator{Key: key, NodeID: -1, Port: -1, ErrorCode: code}
	}
	batched := request.Version >= 4
	if !batched {
		request.CoordinatorKeys = []string{request.CoordinatorKey}
	}
	var refused []coordinator
	request.CoordinatorKeys = keep(request.CoordinatorKeys, func(key *string) bool {
		switch {
		case request.CoordinatorType != group && request.CoordinatorType != transaction:
			refused = append(refused, none(*key, kerr.ClusterAuthorizationFailed.Code))
		case len(*key) > MaxIDLength:
			refused = append(refused, none(*key, kerr.InvalidRequest.Code))
		default:
			s.store(key)
			request.CoordinatorKey = *key
			return true
		}
		return false
	})
	asked := len(request.CoordinatorKeys) > 0

	return forwardIf(asked, func(response *kmsg.FindCoordinatorResponse) {
		if !batched && asked {
			response.Coordinators = []coordinator{{
				Key: request.CoordinatorKey, NodeID: response.NodeID, Host: response.Host, Port: response.Port, ErrorCode: response.ErrorCode,
			}}
		}
		response.Coordinators = append(keep(response.Coordinators, func(c *coordinator) bool {
			c.ErrorMessage = nil
			if c.ErrorCode != 0 || !s.advertise(c.NodeID, &c.Host, &c.Port) {
				*c = none(c.Key, cmp.Or(c.ErrorCode, kerr.CoordinatorNotAvailable.Code))
			} else if s.mustForgetCoordinator(c.Key) {
				c.NodeID = unlistedBroker
				if request.CoordinatorType == group {
					*c = none(c.Key, kerr.CoordinatorNotAvailable.Code)
				}
			}
			return s.unstore(&c.Key)
		}), refused...)
		if !batched {
			c := response.Coordinators[0]
			response.NodeID, response.Host, response.Port = c.NodeID, c.Host, c.Port
			response.ErrorCode, response.ErrorMessage = c.ErrorCode, nil
		}
	})
}

func describeCluster(s *Session, request *kmsg.DescribeClusterRequest) plan[*kmsg.DescribeClusterResponse] {
	const brokers, controllers = 1, 2
	if request.EndpointType != brokers {
		return answer(func(response *kmsg.DescribeClusterResponse) {
			response.ErrorCode = kerr.UnsupportedEndpointType.Code
			if request.EndpointType == controllers {
				response.ErrorCode = kerr.MismatchedEndpointType.Code
			}
		})
	}
	return forward(func(response *kmsg.DescribeClusterResponse) {
		response.ErrorMessage = nil
		limitOperations(&response.ClusterAuthorizedOperations)
		response.Brokers = keep(response.Brokers, func(b *kmsg.DescribeClusterResponseBroker) bool {
			return s.advertise(b.NodeID, &b.Host, &b.Port)
		})
		keepControllerListed(&response.ControllerID, each(response.Brokers, func(b kmsg.DescribeClusterResponseBroker) int32 { return b.NodeID }))
	})
}

// keepControllerListed relies on KRaft, under which the controller that clients are told is any live broker.
func keepControllerListed(controller *int32, listed []int32) {
	if len(listed) > 0 && !slices.Contains(listed, *controller) {
		*controller = listed[0]
	}
}

// appendEndpointTags rewrites the tagged fields that end a Produce or Fetch answer, which after a leader's move hold its address.
func (s *Session) appendEndpointTags(dst []byte, r *wire.Reader) ([]byte, error) {
	var value []byte
	var err error
	r.Tags(func(tag int, written []byte) {
		if tag == 0 {
			endpoints := wire.NewReader(written, true)
			value, err = s.appendEndpoints(nil, &endpoints), endpoints.Complete()
		}
	})
	err = cmp.Or(r.Complete(), err)
	if err != nil || len(value) < 2 { // at most a count
		return wire.AppendNoTags(dst, r.Flexible), err
	}
	return append(wire.AppendUvarint(append(dst, 1, 0), len(value)), value...), nil
}

// appendEndpoints rewrites a list of brokers' addresses.
func (s *Session) appendEndpoints(dst []byte, r *wire.Reader) []byte {
	var entries []byte
	var count int
	for range r.Length() {
		id, host, port := r.Int32(), string(r.String()), r.Int32()
		rack, noRack := r.NullableString()
		r.SkipTags()
		if r.Err() != nil || !s.advertise(id, &host, &port) {
			continue
		}
		entries = wire.AppendInt32(wire.AppendString(wire.AppendInt32(entries, id), host, true), port)
		if noRack {
			entries = wire.AppendStringLength(entries, -1, true)
		} else {
			entries = wire.AppendString(entries, rack, true)
		}
		entries = wire.AppendNoTags(entries, true)
		count++
	}
	return append(wire.AppendLength(dst, count, true), entries...)
}
