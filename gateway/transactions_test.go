package gateway

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/txn"
	"github.com/headgate/headgate/gateway/directory"
	"github.com/headgate/headgate/internal/testbed"
)

func TestOnlyATransactionThatHasWrittenHereIsAborted(t *testing.T) {
	wrote := time.Now().Add(-time.Minute)
	for began, want := range map[time.Duration]bool{-time.Second: true, 30 * time.Second: false} {
		g, fake := start(t), testbed.StartFake(t, 1)
		var fenced atomic.Bool
		fake.ControlKey(kmsg.DescribeTransactions.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			response := request.ResponseKind().(*kmsg.DescribeTransactionsResponse)
			response.TransactionStates = []kmsg.DescribeTransactionsResponseTransactionState{{
				TransactionalID: "tx", State: "Ongoing", ProducerID: 7, StartTimestamp: wrote.Add(began).UnixMilli(),
			}}
			return response, nil, true
		})
		fake.ControlKey(kmsg.InitProducerID.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			fenced.Store(true)
			return request.ResponseKind(), nil, true
		})
		w := txn.Writer{Cluster: "cluster", Subscription: "acme"}
		g.limits.Transactions.Learn(w, "tx", 7)
		g.limits.Transactions.Use(w, "tx", 7, wrote, 5*time.Minute)
		(&aborter{gateway: g, accesses: map[string]*directory.Access{w.Cluster: {Bootstrap: fake.ListenAddrs()}}}).abort(w)
		if fenced.Load() != want {
			t.Errorf("one that began %v after the last write: fenced is %t", began, fenced.Load())
		}
	}
}
