//go:build e2e

package console_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/internal/testbed"
)

// pipeLines has a shell pipe the given number of lines of 100 bytes into a command, as a user would.
func pipeLines(lines int, command ...string) []string {
	return append([]string{"sh", "-c", fmt.Sprintf(`seq -f %%0100.0f %d | "$@"`, lines), "sh"}, command...)
}

// rateOf reads a subscription's live rate, in that unit, from its row. It is 0 if the row shows none.
func (s *system) rateOf(subscription, unit string) float64 {
	row := s.text(fmt.Sprintf(`tr:has(a[href$="=%s"]) .figure b`, subscription))
	figure := regexp.MustCompile(`^([\d.]+) ` + unit).FindStringSubmatch(row)
	if figure == nil {
		return 0
	}
	rate, err := strconv.ParseFloat(figure[1], 64)
	testbed.Must(s.t, err)
	return rate
}

func throttledKcat(s *system) {
	s.publish("clicks", object{"messagesPerSecond": 50}, object{"bytesPerSecond": 8 << 10})
	s.subscribe("writer", object{"produce": []string{"clicks"}})
	s.subscribe("reader", object{"produce": []string{}, "consume": []string{"clicks"}})
	s.save()
	testbed.Output(s.t, pipeLines(40_000, "kcat", "-P", "-b", s.kafka.Address(1, testbed.Plaintext), "-t", "internal.clicks")...)
	testbed.Start(s.t, "the reader", s.kcat("reader", testbed.Password("reader"), "-C", "-t", "clicks", "-o", "beginning", "-f", "")...)
	// If all the lines fit in one batch, kcat has nothing left to wait with. So its input stays open, with more to come.
	writer := s.kcat("writer", testbed.Password("writer"), "-P", "-t", "clicks")
	testbed.Start(s.t, "the writer", append([]string{"sh", "-c", `while seq -f %0100.0f 8000; do sleep 5; done | "$@"`, "sh"}, writer...)...)

	flows := []struct {
		subscription, headline, unit string
		quota                        float64
	}{
		{"writer", "Throttled to its produce quota of 50 records/s", "records/s", 50},
		{"reader", "Throttled to its consume quota of 8 KiB/s", "KiB/s", 8},
	}
	for _, flow := range flows {
		s.wantEverywhere(flow.subscription, "warn", flow.headline)
	}
	s.search("reader")
	s.await(".clients", "rdkafka", "librdkafka")
	s.visit("/subscriptions")
	time.Sleep((admin.LiveSteps + 1) * admin.Step) // a live rate is a mean over that time
	for refresh := range 6 {
		s.awaitRefresh()
		for _, flow := range flows {
			headline := s.text(stateOf(flow.subscription, "warn") + " .headline")
			rate := s.rateOf(flow.subscription, flow.unit)
			s.t.Logf("refresh %d: %s is at %v %s", refresh, flow.subscription, rate, flow.unit)
			if !strings.Contains(headline, flow.headline) || rate < 0.85*flow.quota || rate > 1.15*flow.quota {
				s.t.Fatalf("at refresh %d, the list says: %s", refresh, s.text("table"))
			}
		}
	}
}

func budgetWait(s *system) {
	group := s.at("groups", "external")
	group["security"] = testbed.With(lockingRules, object{"budget": object{"idleFetchesPerSecond": 2}})
	defer func() { group["security"] = lockingRules }()
	s.subscribe("restless", object{"produce": []string{}, "consume": []string{"orders"}})
	s.save()
	conn := testbed.Connect(s.t, s.east.At(s.broker), nil)
	testbed.Must(s.t, conn.Authenticate(testbed.Credential{Mechanism: testbed.Plain, Username: "restless", Password: testbed.Password("restless")}, 1))
	fetch := testbed.FetchRequest(12, testbed.Topic{Name: "orders"}, 0, 0)
	fetch.MinBytes, fetch.MaxWaitMillis = 1, 60
	go func() {
		for err := error(nil); err == nil; {
			_, err = testbed.Ask[*kmsg.FetchResponse](conn, fetch)
		}
	}()
	s.wantEverywhere("restless", "warn", "Throttled for fetches that get no records")
}
