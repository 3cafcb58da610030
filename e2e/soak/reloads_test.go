//go:build e2e

package soak

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	reloadEvery = 2 * time.Second
	// Every brokenEvery-th saved file is invalid.
	brokenEvery = 15
)

// reloads changes the configuration again and again, and connects to every gateway as each new temporary subscription.
type reloads struct {
	rig   *rig
	saves int
	// saved is the newest generation in the file, and served the newest whose temporary subscription each gateway has admitted.
	saved  atomic.Int64
	served []atomic.Int64
}

func (l *reloads) step() {
	config := l.rig.config
	for gateway := range zones {
		go l.visit(gateway, config.generation)
	}
	l.saves++
	if l.saves%brokenEvery == 0 {
		l.rig.breaking.Lock()
		defer l.rig.breaking.Unlock()
		l.rig.fleet.SaveText([]byte("groups: ["))
		time.Sleep(reloadEvery)
	}
	config.advance()
	l.rig.fleet.Save(config.document)
	l.saved.Store(int64(config.generation))
}

// visit writes a record, and stays until its subscription is withdrawn. It may well fail, in the midst of a fault.
func (l *reloads) visit(gateway, generation int) {
	conn, err := l.rig.dial(testbed.Hub, gateway, anyBroker())
	if err != nil {
		return
	}
	defer conn.Close()
	if conn.Authenticate(testbed.As(testbed.Plain, temporaryName(generation)), 1) != nil {
		return
	}
	l.served[gateway].Store(int64(generation))
	_ = conn.SetDeadline(time.Now().Add(2 * temporariesAtOnce * reloadEvery))
	_ = conn.Produce(testbed.ProduceRequest(12, testbed.Topic{Name: temporaryName(generation)}, 0, testbed.Batch([]byte("a visit"))))
	_, _ = io.Copy(io.Discard, conn)
}

func anyBroker() string { return "b" + strconv.Itoa(1+rand.IntN(len(zones))) }

// await returns when every gateway serves a file that was saved after the call.
func (l *reloads) await(t *testing.T) {
	t.Helper()
	before := l.saved.Load()
	testbed.Eventually(t, func() error {
		for i, gateway := range l.rig.gateways {
			if served := l.served[i].Load(); served <= before {
				return fmt.Errorf("%s was last seen to serve generation %d, of %d", gateway.ID, served, l.saved.Load())
			}
		}
		return nil
	})
}
