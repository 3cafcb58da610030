package main

import (
	"errors"
	"io"
	"os"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	// bystander is the subscription whose traffic is watched for a pause. Round n uses subscription n+1.
	bystander = 0
	// quietTime is the time between changes, during which the baseline pause is measured.
	quietTime = 400 * time.Millisecond
)

// result has a value from each round, all counted from the moment that the file was renamed into place.
type result struct {
	size size
	// disconnected is the time until the real Envoy has closed an idle connection of a revoked credential.
	disconnected []time.Duration
	// inForce is the time until it releases a producer that the old quota throttled, and everywhere until every gateway has the new quota.
	inForce, everywhere []time.Duration
	// pause is the bystander's longest wait for a response during a change of a quota, and quietPause the same just before the change.
	pause, quietPause []time.Duration
	// The processor time that one change of a quota took, and the resident bytes at the end.
	controlPlaneCPU, envoyCPU       []time.Duration
	controlPlaneMemory, envoyMemory int
}

func measure(t testbed.T, cluster testbed.Object, s size, rounds int) result {
	d := newDeployment(t, cluster, s, 1+rounds)
	for round := range rounds {
		d.setQuota(1+round, 1)
	}
	d.start()
	r := result{size: s}
	for round := range rounds {
		d.raiseQuota(1+round, &r)
		r.disconnected = append(r.disconnected, d.revoke(1+round))
	}
	r.controlPlaneMemory = d.ControlPlanes[0].Memory()
	r.envoyMemory = d.envoy.Memory()
	return r
}

func (d *deployment) raiseQuota(subscription int, r *result) {
	throttled := d.authenticate(subscription)
	released := make(chan arrival, 1)
	defer throttled.Close()
	go func() {
		// The first batch uses minutes' worth of the quota.
		err := errors.Join(d.produce(throttled, subscription, 500), d.produce(throttled, subscription, 1))
		released <- arrival{at: time.Now(), err: err}
	}()
	d.setQuota(subscription, highQuota)
	text := d.text() // Encoding it keeps this process busy, so that is done before anything is timed.

	r.quietPause = append(r.quietPause, d.longestPause(func() { time.Sleep(quietTime) }))
	if len(released) > 0 {
		d.t.Fatalf("the old quota did not throttle the producer: %v", (<-released).err)
	}
	controlPlane := d.ControlPlanes[0]
	controlPlaneCPU := controlPlane.CPU()
	envoyCPU := d.envoy.CPU()
	r.pause = append(r.pause, d.longestPause(func() {
		saved := d.SaveText(text)
		simulated := d.awaitSimulated()
		answered := <-released
		testbed.Must(d.t, answered.err)
		r.inForce = append(r.inForce, answered.at.Sub(saved))
		r.everywhere = append(r.everywhere, max(answered.at.Sub(saved), simulated.Sub(saved)))
	}))
	r.controlPlaneCPU = append(r.controlPlaneCPU, controlPlane.CPU()-controlPlaneCPU)
	r.envoyCPU = append(r.envoyCPU, d.envoy.CPU()-envoyCPU)
}

func (d *deployment) revoke(subscription int) time.Duration {
	idle := d.authenticate(subscription)
	settings := testbed.Dig[testbed.Object](d.t, d.document, "subscriptions", subscriptionName(subscription))
	settings["credentials"] = []any{}
	text := d.text()
	time.Sleep(quietTime)
	testbed.Must(d.t, d.produce(idle, subscription, 1))

	saved := d.SaveText(text)
	_, err := io.ReadAll(idle)
	took := time.Since(saved)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		d.t.Fatalf("the revoked client is still connected")
	}
	d.awaitSimulated()
	return took
}

func (d *deployment) text() []byte {
	text, err := yaml.Marshal(d.document)
	testbed.Must(d.t, err)
	return text
}

// longestPause writes a record every millisecond or so while event runs, and returns the longest wait for a response.
func (d *deployment) longestPause(event func()) (longest time.Duration) {
	conn := d.authenticate(bystander)
	defer conn.Close()
	testbed.Must(d.t, d.produce(conn, bystander, 1)) // The first also waits for the broker's connection.
	stop := make(chan struct{})
	ended := make(chan error, 1)
	go func() {
		for {
			began := time.Now()
			err := d.produce(conn, bystander, 1)
			longest = max(longest, time.Since(began))
			if err != nil {
				ended <- err
				return
			}
			select {
			case <-stop:
				ended <- nil
				return
			case <-time.After(time.Millisecond):
			}
		}
	}()
	event()
	close(stop)
	testbed.Must(d.t, <-ended)
	return longest
}
