package apis

import (
	"cmp"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/exchange"
	"github.com/headgate/headgate/policy"
)

// checkBrokerAddress marks the directory as stale if an answer gives a broker another address than the directory has.
func (x *Exchange) checkBrokerAddress(id int32, host string, port int32) {
	var known []policy.Broker
	if x.Catalog.Cluster != nil {
		known = x.Catalog.Cluster.Brokers
	}
	i, found := slices.BinarySearchFunc(known, id, func(b policy.Broker, id int32) int { return cmp.Compare(b.ID, id) })
	if !found || known[i].Host != host || known[i].Port != port {
		x.Attempt.StaleDirectory = true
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

func findCoordinator(x *Exchange, request *kmsg.FindCoordinatorRequest) plan[*kmsg.FindCoordinatorResponse] {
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
		case len(*key) > exchange.MaxIDLength:
			refused = append(refused, none(*key, kerr.InvalidRequest.Code))
		default:
			x.store(key)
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
			if c.ErrorCode != 0 || !x.Advertise(c.NodeID, &c.Host, &c.Port) {
				*c = none(c.Key, cmp.Or(c.ErrorCode, kerr.CoordinatorNotAvailable.Code))
			} else if x.mustForgetCoordinator(c.Key) {
				c.NodeID = unlistedBroker
				if request.CoordinatorType == group {
					*c = none(c.Key, kerr.CoordinatorNotAvailable.Code)
				}
			}
			return x.unstore(&c.Key)
		}), refused...)
		if !batched {
			c := response.Coordinators[0]
			response.NodeID, response.Host, response.Port = c.NodeID, c.Host, c.Port
			response.ErrorCode, response.ErrorMessage = c.ErrorCode, nil
		}
	})
}

func describeCluster(x *Exchange, request *kmsg.DescribeClusterRequest) plan[*kmsg.DescribeClusterResponse] {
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
			return x.Advertise(b.NodeID, &b.Host, &b.Port)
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
