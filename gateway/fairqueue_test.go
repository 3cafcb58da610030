package gateway

import (
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/headgate/headgate/filter/clientip"
)

func TestOneSubscriptionsHeavyBatchesKeepNoOtherWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, finish := newConverters(1), make(chan struct{})
		for range 100 {
			c.submit("heavy", func() { <-finish })
		}
		ran := false
		c.submit("light", func() { ran = true })
		synctest.Wait()
		if !ran {
			t.Error("the light job waits")
		}
		close(finish)
		synctest.Wait()
		if len(c.queues) > 0 || c.running > 0 {
			t.Errorf("%d queues and %d goroutines are left", len(c.queues), c.running)
		}
	})
}

func TestSubscriptionsAreServedRoundRobinWhenEveryConverterIsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, finish := newConverters(1), make(chan struct{})
		for _, subscription := range []string{"x", "x", "y"} {
			c.submit(subscription, func() { <-finish })
		}
		start := make(chan struct{})
		c.submit("y", func() {
			<-start
			panic("contained")
		})
		var order []string
		for _, subscription := range []string{"a", "a", "a", "b", "b"} {
			c.submit(subscription, func() { order = append(order, subscription) })
		}
		close(start)
		synctest.Wait()
		if !slices.Equal(order, []string{"a", "b", "a", "b", "a"}) {
			t.Error(order)
		}
		close(finish)
	})
}

func TestAFloodThatFillsTheHashQueueNeitherRejectsNorDelaysANewAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hashers, finish, hashed := newHashers(1), make(chan struct{}), 0
		address := func(last byte) clientip.Address { return clientip.AddressOf(netip.AddrFrom4([4]byte{192, 0, 2, last})) }
		const floodAddresses = 4
		taken := 0
		for i := range 2 * maxWaitingHashes {
			accepted := hashers.submit(address(byte(i%floodAddresses)), func() {
				<-finish
				hashed++
			})
			if accepted {
				taken++
			}
		}
		if taken > maxWaitingHashes+floodAddresses {
			t.Errorf("the queue took %d jobs", taken)
		}

		ahead := -1
		for range 2 {
			if !hashers.submit(address(floodAddresses), func() { ahead = hashed }) {
				t.Error("the newcomer was refused")
			}
		}
		close(finish)
		synctest.Wait()
		if ahead < 0 || ahead > 2*floodAddresses+1 {
			t.Errorf("the newcomer waited for %d passwords", ahead)
		}
	})
}
