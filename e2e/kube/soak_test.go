//go:build e2e

package kube

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

var soak = flag.Bool("soak", false, "load 1,000 and 10,000 Subscriptions, in place of 100")

// It logs the times, and demands only that every Subscription gets its status.
func TestLoadingManySubscriptions(t *testing.T) {
	t.Parallel()
	s, _ := startServer(t)
	m := openManual(t, s)
	s.awaitReady()
	m.run(m.install)
	testbed.Must(t, s.create("headgate/kafkaclusters", "KafkaCluster", "main", "bootstrap: [127.0.0.1:9092]"))
	testbed.Must(t, s.create("headgate/gatewaygroups", "GatewayGroup", "external",
		"listeners: {public: {cluster: main, bind: 127.0.0.1:9192, ports: {host: localhost, first: 9193, brokerIds: 1}}}"))
	sizes := []int{100}
	made := 0
	if *soak {
		sizes = []int{1000, 10000}
	}
	for _, size := range sizes {
		var creators errgroup.Group
		for creators.SetLimit(8); made < size; made++ {
			name := fmt.Sprint("app-", made)
			topic := fmt.Sprint("topic-", made/5)
			if made%5 == 0 {
				creators.Go(func() error {
					return s.create("headgate/virtualtopics", "VirtualTopic", topic, "cluster: main, source: s, groups: [external], consume: {}, allowedNamespaces: [team-a]")
				})
			}
			creators.Go(func() error {
				return s.create("team-a/subscriptions", "Subscription", name,
					fmt.Sprintf("consume: [%s], credentials: [{username: %s, verifier: %s}]", topic, name, policy.DecoyVerifier(name)))
			})
		}
		testbed.Must(t, creators.Wait())

		controlPlane := newPod(m, s, "headgate-control-plane")
		began := time.Now()
		controlPlane.start().awaitReady()
		ready := time.Since(began)
		readyCPU := controlPlane.CPU()
		s.awaitStatus(fmt.Sprint("team-a/subscriptions/app-", size-1), accepted)
		s.awaitAllAccepted(size)
		written := time.Since(began)
		cpu := controlPlane.CPU()

		served := strings.Count(controlPlane.Log(), "msg=serving ")
		began = time.Now()
		s.patch(pathOf("team-a/subscriptions/app-0"), fmt.Sprintf(`{"spec": {"allowFrom": ["10.0.0.%d"]}}`, size%255))
		controlPlane.AwaitLog(fmt.Sprintf("(?s)(msg=serving .*){%d}", served+1))
		t.Logf("%d Subscriptions: ready in %v (%v of CPU), statuses written in %v, a change served in %v (%v of CPU), %d MiB",
			size, ready, readyCPU, written, time.Since(began), controlPlane.CPU()-cpu, controlPlane.Memory()>>20)
		controlPlane.Stop()
	}
}

func (s *server) awaitAllAccepted(count int) {
	for done := 0; done < count; {
		// The timeout starts again after any progress, since ten thousand writes may take longer.
		testbed.Eventually(s.t, func() error {
			time.Sleep(time.Duration(count) * time.Millisecond / 2)
			var list struct{ Items []resource }
			text, err := s.send(http.MethodGet, pathOf("team-a/subscriptions"), "", "")
			testbed.Must(s.t, err)
			testbed.Must(s.t, json.Unmarshal(text, &list))
			before := done
			done = 0
			for _, item := range list.Items {
				if strings.Contains(item.conditions(), accepted) {
					done++
				}
			}
			if done <= before {
				return fmt.Errorf("%d of %d Subscriptions are accepted", done, count)
			}
			return nil
		})
	}
}
