package filter

import (
	"errors"
	"testing"
)

func TestAConnectionEndsWhenItsListenerLeadsToAClusterNotYetReached(t *testing.T) {
	w := newWorld(t)
	s := w.linked()
	s.send(fetch())
	w.cluster = nil
	w.publish()
	s.call(input{})
	s.expectOpen(false)
	if err := w.lastEvent(Revoked).Err; !errors.Is(err, errOtherCluster) {
		t.Errorf("got %v", err)
	}
}

func TestAConnectionCountsOnTheNewTokenBucketOfATopicThatWasForgotten(t *testing.T) {
	w := newWorld(t)
	s := w.linked()
	write := func() {
		s.send(produce(1, 100, "orders"))
		s.brokerAnswers(acknowledge)
	}
	write()
	w.limits.Forget(func(_, topic string) bool { return topic == "" }, w.now)
	write()
	if buckets := w.limits.Account("acme").Buckets(); len(buckets) != 1 || buckets[0].Bytes.Load() == 0 {
		t.Errorf("the account has %d buckets", len(buckets))
	}
}

func TestAHalfSentRequestDoesNotOutlastTheRemovalOfAnAuthority(t *testing.T) {
	w := newWorld(t)
	w.spec.ClientAuthorities = []string{"stays", "goes"}
	w.publish()
	s := w.linked()
	s.write(s.frame(heartbeat())[:6])
	w.spec.ClientAuthorities, w.draining = []string{"stays"}, true
	w.publish()
	s.call(input{})
	s.expectOpen(true)
	w.pass(authorityGrace)
	s.expectOpen(false)
	w.lastEvent(Revoked)
}
