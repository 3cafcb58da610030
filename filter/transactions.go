package filter

import (
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/filter/txn"
	"github.com/headgate/headgate/filter/wait"
	"github.com/headgate/headgate/policy"
)

const (
	// coordinatorTimeout is how long a write waits for the gateway to learn its transaction's producer id.
	coordinatorTimeout = 5 * time.Second
	// coordinatorWork is the broker's time for that.
	coordinatorWork = time.Millisecond
	// transactionCache is how long a connection goes by its last answer from the gateway's table.
	transactionCache = time.Second
)

// lastTransaction is the one that a connection last wrote under.
type lastTransaction struct {
	id         string
	producerID int64
	until      time.Time
}

func (c *Conn) writer() txn.Writer {
	return txn.Writer{Cluster: c.clusterID, Subscription: c.usage.account.Subscription}
}

func (u *usage) LearnTransaction(id string, producerID int64) {
	u.conn.gateway.Limits().Transactions.Learn(u.conn.writer(), id, producerID)
}

func (u *usage) UseTransaction(id []byte, producerID int64) bool {
	c, last := u.conn, &u.transaction
	if last.id == string(id) && last.producerID == producerID && c.now.Before(last.until) {
		return true
	}
	used := lastTransaction{string(id), producerID, c.now.Add(transactionCache)}
	owned := c.gateway.Limits().Transactions.Use(c.writer(), used.id, producerID, used.until, c.rules().MaxTransactionTimeout)
	if owned {
		*last = used
	}
	return owned
}

// askCoordinator asks for the producer id of a transaction that got it through another gateway, or before this one started.
func (c *Conn) askCoordinator(e *entry) waiting {
	found := new(atomic.Pointer[int64])
	c.request.producerID, e.Transaction.Asked = found, true
	c.charges.Spend(policy.BrokerWork, int(coordinatorWork))
	w, signal := waitForSignal(wait.Coordinator, c.now.Add(coordinatorTimeout), c.wake)
	c.gateway.DescribeTransaction(string(e.Transaction.ID), func(producerID int64, err error) {
		if err == nil {
			found.Store(&producerID)
		}
		signal()
	})
	return w
}

func (c *Conn) takeCoordinatorAnswer(e *entry) {
	producerID := c.request.producerID.Load()
	e.Transaction.Answered = producerID != nil
	if producerID != nil && *producerID >= 0 {
		c.usage.LearnTransaction(string(e.Transaction.ID), *producerID)
	}
}
