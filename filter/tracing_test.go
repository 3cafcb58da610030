package filter

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/filter/trace"
)

func (w *world) poll(subscription string) (lines []string) {
	batch, err := w.traces.Poll(subscription, func(name, _ string, _ netip.AddrPort) bool { return name == subscription }, w.now)
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	for _, r := range batch.Requests {
		lines = append(lines, describeTraced(r))
	}
	return lines
}

func describeTraced(r trace.Request) string {
	return strings.Join(strings.Fields(strings.Join([]string{r.ClientID, r.API, strings.Join(r.Topics, ","), r.Outcome, r.Duration.String()}, " ")), " ")
}

func TestATraceHasEachRequestsTopicsOutcomeAndTime(t *testing.T) {
	w := newWorld(t)
	w.poll("acme")
	w.poll("apex")
	s := w.linked()
	s.send(produce(-1, 100, "orders", "fresh"))
	w.pass(7 * time.Millisecond)
	s.brokerAnswers(acknowledge)
	s.send(produce(-1, 100, "payroll"), fetch())
	s.brokerAnswers(func(_ kmsg.Request, response kmsg.Response) {
		answer := fetched(nil)
		answer.Topics[0].Partitions[0].ErrorCode = kerr.NotLeaderForPartition.Code
		*response.(*kmsg.FetchResponse) = *answer
	})
	s.send(produce(0, 100, "orders"), heartbeat())
	s.call(input{BrokerEnded: true})

	want := []string{
		"test signed_in 0s",
		"test Heartbeat ok 0s",
		"test Produce fresh,orders ok 7ms",
		"test Produce payroll refused: topic_not_granted 0s",
		"test Fetch orders " + kerr.NotLeaderForPartition.Message + " 0s",
		"test Produce orders sent with acks=0 0s",
		"test ended: broker 0s",
		"test Heartbeat closed before its answer 0s",
	}
	if got := w.poll("acme"); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	if got := w.poll("apex"); len(got) > 0 {
		t.Errorf("another subscription's trace has %q", got)
	}
}
