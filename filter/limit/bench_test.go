package limit_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/headgate/headgate/filter/budget"
	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/quota"
	"github.com/headgate/headgate/policy"
)

// BenchmarkProduceOf100Topics makes the calls of a Produce that has one batch for each of 100 topics, all within their quotas.
func BenchmarkProduceOf100Topics(b *testing.B) {
	for _, c := range []struct {
		name                   string
		quotas, stored, ledger bool
	}{
		{name: "all", quotas: true, stored: true},
		{name: "all with a ledger", quotas: true, stored: true, ledger: true},
		{name: "quotas", quotas: true},
		{name: "producer states", stored: true},
	} {
		b.Run(c.name, func(b *testing.B) {
			g, now := limit.NewGroup(), time.Now()
			if c.ledger {
				g.Ledger.Open(ledgerproto.GatewayID{1}, 3, now)
			}
			p := newProducer(g, 100)
			for b.Loop() {
				now = now.Add(100 * time.Microsecond)
				if c.quotas {
					p.useQuotas(now)
				}
				if c.stored {
					p.storeStates(b, now)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(p.throttles)), "ns/topic")
		})
	}
}

type producer struct {
	throttles []*quota.Throttle
	charges   *budget.Charges
}

func newProducer(g *limit.Group, topics int) *producer {
	account := g.Account("acme")
	p := &producer{charges: g.Budgets.NewCharges(account.Name(), func() {})}
	p.charges.MoveTo(g.Budgets.At(budget.Broker{Cluster: "main"}))
	p.charges.Rules = new(policy.Security)
	p.charges.Rules.Budgets[policy.ProducerStates] = policy.Budget{Own: 10_000, Total: 100_000}
	for i := range topics {
		p.throttles = append(p.throttles, account.Bucket(fmt.Sprint("topic", i), policy.Produce).NewThrottle())
	}
	return p
}

func (p *producer) useQuotas(now time.Time) {
	generous := policy.Quota{Messages: 1e7, Bytes: 1e9}
	for _, t := range p.throttles {
		t.Wait(generous, 20_000, now)
		t.Count(1, 170)
	}
	for _, t := range p.throttles {
		t.Settle(now)
	}
	for _, t := range p.throttles {
		t.ThrottleTime(now)
	}
}

func (p *producer) storeStates(b testing.TB, now time.Time) {
	p.charges.Now = now
	for topic := range p.throttles {
		item := budget.Item{Key: budget.KeyOf([3]int64{int64(topic), 0, 7}), Size: 1}
		if _, ok := p.charges.Store(policy.ProducerStates, budget.Owner{Lifetime: 24 * time.Hour}, item); !ok {
			b.Fatal("a producer's state was rejected")
		}
	}
}
