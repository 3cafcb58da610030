package directory

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// coordinatorTimeout is for each call of a method of Coordinators.
const coordinatorTimeout = 5 * time.Second

var errClosed = errors.New("the gateway no longer uses the cluster")

// Coordinators talks to a cluster's transaction coordinators. It connects when it is first used, and any goroutine may use it.
type Coordinators struct {
	access *Access

	mutex  sync.Mutex
	client *kgo.Client
	closed bool
}

// NewCoordinators needs a Close.
func NewCoordinators(access *Access) *Coordinators { return &Coordinators{access: access} }

// Close ends the calls that are under way, and fails later ones.
func (c *Coordinators) Close() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.closed = true
	if c.client != nil {
		c.client.Close()
	}
}

func (c *Coordinators) connect() (*kgo.Client, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.closed {
		return nil, errClosed
	}
	if c.client == nil {
		s := &clusterClient{access: c.access}
		if err := s.connect(c.access.Bootstrap); err != nil {
			return nil, err
		}
		c.client = s.client
	}
	return c.client, nil
}

// describe returns a state with the producer id -1 for a transactional id that the coordinator does not have.
func describe(ctx context.Context, client *kgo.Client, id string) (state kmsg.DescribeTransactionsResponseTransactionState, err error) {
	answer, err := (&kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{id}}).RequestWith(ctx, client)
	if err != nil {
		return state, err
	}
	if len(answer.TransactionStates) != 1 {
		return state, fmt.Errorf("the coordinator has described %d transactions in place of one", len(answer.TransactionStates))
	}
	state = answer.TransactionStates[0]
	if state.ErrorCode == kerr.TransactionalIDNotFound.Code {
		state.ErrorCode, state.ProducerID = 0, -1
	}
	return state, kerr.ErrorForCode(state.ErrorCode)
}

// ProducerID is that of a transactional id, or -1 if it has none.
func (c *Coordinators) ProducerID(ctx context.Context, id string) (int64, error) {
	client, err := c.connect()
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, coordinatorTimeout)
	defer cancel()
	state, err := describe(ctx, client, id)
	return state.ProducerID, err
}

// Abort ends a transactional id's open transaction if that had begun by then, and reports whether it did.
// It fences the producer, as a timeout does. A plain abort would let a producer that comes back commit the rest of its
// transaction as if that were all.
func (c *Coordinators) Abort(ctx context.Context, id string, begunBy time.Time) (aborted bool, err error) {
	client, err := c.connect()
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, coordinatorTimeout)
	defer cancel()
	state, err := describe(ctx, client, id)
	if err != nil || state.State != "Ongoing" || state.StartTimestamp > begunBy.UnixMilli() {
		return false, err
	}
	// With the producer's own id and epoch, this fails rather than fence one that has taken over meanwhile.
	answer, err := (&kmsg.InitProducerIDRequest{
		TransactionalID: &id, TransactionTimeoutMillis: state.TimeoutMillis, ProducerID: state.ProducerID, ProducerEpoch: state.ProducerEpoch,
	}).RequestWith(ctx, client)
	if err != nil {
		return false, err
	}
	if answer.ErrorCode == kerr.ConcurrentTransactions.Code { // the abort has begun
		return true, nil
	}
	return answer.ErrorCode == 0, kerr.ErrorForCode(answer.ErrorCode)
}
