//go:build e2e

package costs

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/hostile"
)

// responseTimeout is longer than a gateway lets a fetch wait, and than a broker looks for a share partition that does not exist.
const responseTimeout = 45 * time.Second

// searchers is how many subscriptions send the requests.
const searchers = 16

var latestOnly = flag.Bool("latest", false, "search only the latest version of each API")

func lowestSearched(offered kmsg.ApiVersionsResponseApiKey) int16 {
	switch {
	case *latestOnly:
		return offered.MaxVersion
	case offered.ApiKey == kmsg.Produce.Int16():
		return 3 // The older ones are listed, and not served.
	default:
		return offered.MinVersion
	}
}

func TestNoRequestStandsOut(t *testing.T) {
	var all findings
	cluster := startCluster(t)
	for _, offered := range newRig(t, cluster, 0, noLimit).offered {
		key := kmsg.Key(offered.ApiKey)
		passed := t.Run(key.Name(), func(t *testing.T) {
			for version := offered.MaxVersion; version >= lowestSearched(offered) && !t.Failed(); version-- {
				t.Run(fmt.Sprint("v", version), func(t *testing.T) {
					all.search(t, newRig(t, cluster, searchers, api.Default_Budget_BrokerWorkMsPerSecond), key, version)
				})
			}
		})
		if !passed {
			cluster.KillBroker(hostile.BrokerID)
			cluster = startCluster(t)
		}
	}
	testbed.Must(t, all.rank(os.Stdout))
}

func (f *findings) search(t *testing.T, r *rig, key kmsg.Key, version int16) {
	name := fmt.Sprintf("%s v%d", key.Name(), version)
	heap := r.cluster.Heap(hostile.BrokerID)
	for _, each := range shapesOf(key) {
		r.searchSizes(t, key, version, each, func(found finding) {
			found.request = name + " " + found.request
			f.add(t, found)
			if failure := r.cluster.Failure(); failure != nil {
				t.Fatalf("%s: the broker: %v", found.request, failure)
			}
		})
	}
	f.add(t, finding{request: name + ", all its requests", heapKept: r.cluster.Heap(hostile.BrokerID) - heap})
}

// searchSizes reports the cost of each size of a shape that it tries. It starts at the largest size, and goes down until
// the gateway answers without having met a limit.
func (r *rig) searchSizes(t *testing.T, key kmsg.Key, version int16, tried shape, report func(finding)) {
	for {
		s := r.newSession(t, r.nextSubscription(), key, hostile.LongestMetadata)
		g := generator{tried, s.values, r.topics}
		if !g.hasEffect(key, version) {
			return
		}
		before := r.limitsMet()
		report(r.try(s, g.request(key, version), tried.String()))
		tried.size /= 4
		if tried.size == 0 || r.limitsMet() == before {
			return
		}
	}
}

func (r *rig) limitsMet() float64 {
	metrics := r.Metrics()
	return metrics.Sum("headgate_closes_total", `event="client_fault"`) + metrics.Sum("headgate_refusals_total", "")
}

// try measures one request, and closes the session.
func (r *rig) try(s *session, request kmsg.Request, name string) finding {
	defer s.conn.Close()
	found := finding{request: name}
	frame := s.frame(request)
	testbed.Must(s.t, s.conn.SetDeadline(time.Now().Add(responseTimeout)))
	var err error
	found.usage = r.measure(func() {
		_, err = s.conn.Write(frame)
		if err == nil {
			found.answerBytes, err = s.conn.Discard()
		}
	})
	found.unanswered = errors.Is(err, os.ErrDeadlineExceeded)
	return found
}
