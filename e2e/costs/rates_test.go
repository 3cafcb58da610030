//go:build e2e

package costs

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/hostile"
)

const (
	// A request is repeated for one period to warm the programs up, and then measured for another.
	period = 750 * time.Millisecond
	// measuredEntries is as many as there are partitions in the wide topic, and narrow topics.
	measuredEntries = 200
)

// TestCostOfEachAPI prints what the costs in the API table are calibrated against.
func TestCostOfEachAPI(t *testing.T) {
	r := newRig(t, startCluster(t), 1, noLimit)
	idle := r.measure(func() { time.Sleep(4 * period) })
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "API\trequest\tbroker µs\tfor each entry\tgateway µs\tfor each entry\tanswer bytes\tlast answer")
	// Produce comes last, so that the others find little stored.
	for _, api := range slices.Backward(r.offered) {
		key := kmsg.Key(api.ApiKey)
		t.Run(key.Name(), func(t *testing.T) {
			for _, each := range shapesOf(key) {
				if each.change != unchanged && each.change != wide && each.change != distinct {
					continue
				}
				each.size = min(each.size, measuredEntries)
				s := r.newSession(t, r.Hostile[0], key, "short")
				if g := (generator{each, s.values, r.topics}); g.hasEffect(key, api.MaxVersion) {
					measured := r.rate(s, g.request(key, api.MaxVersion), idle)
					entries := float64(max(1, each.size))
					fmt.Fprintf(table, "%s v%d\t%v\t%.0f\t%.2f\t%.0f\t%.2f\t%d\t%s\n", key.Name(), api.MaxVersion, each,
						measured.broker, measured.broker/entries, measured.gateway, measured.gateway/entries, measured.answerBytes, measured.outcome)
				}
			}
		})
	}
	testbed.Must(t, table.Flush())
	testbed.Must(t, r.cluster.Failure())
}

// A rate has microseconds for each request.
type rate struct {
	broker, gateway float64
	answerBytes     int
	outcome         string
}

// rate sends one request at a time, and subtracts the idle CPU, which was measured over four periods.
func (r *rig) rate(s *session, request kmsg.Request, idle usage) rate {
	var requests float64
	var elapsed time.Duration
	repeat := func() {
		start := time.Now()
		for requests = 0; requests == 0 || time.Since(start) < period; requests++ {
			_, err := s.conn.Write(s.frame(request))
			testbed.Must(s.t, err)
			_, err = s.conn.Discard()
			testbed.Must(s.t, err)
		}
		elapsed = time.Since(start)
	}
	repeat()
	used := r.measure(repeat)
	each := func(used, idle time.Duration) float64 {
		return 1e6 * max(0, used.Seconds()-idle.Seconds()*elapsed.Seconds()/(4*period).Seconds()) / requests
	}
	_, err := s.conn.Write(s.frame(request))
	testbed.Must(s.t, err)
	answer, err := testbed.Receive[kmsg.Response](s.conn, request)
	testbed.Must(s.t, err)
	return rate{each(used.broker, idle.broker), each(used.gateway, idle.gateway), len(answer.AppendTo(nil)), hostile.ErrorName(hostile.FirstError(answer))}
}
