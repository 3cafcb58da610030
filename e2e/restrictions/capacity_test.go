package restrictions

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// openFiles leaves room for about 1,775 connections.
const openFiles = 4096

// metric sums the series of a metric whose labels hold part.
func (s *scene) metric(t *testing.T, name, part string) (sum int) {
	t.Helper()
	text, err := testbed.Scrape(testbed.Dig[string](t, s.config.Group, "admin", "bind"))
	testbed.Must(t, err)
	series := regexp.MustCompile(`(?m)^headgate_` + name + `\b\S*` + regexp.QuoteMeta(part) + `\S* (\d+)$`)
	for _, match := range series.FindAllStringSubmatch(text, -1) {
		value, _ := strconv.Atoi(match[1])
		sum += value
	}
	return sum
}

func (s *scene) awaitCloses(t *testing.T, reason string, least int) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if got := s.metric(t, "closes_total", strconv.Quote(reason)); got < least {
			return fmt.Errorf("%d were closed for %s, want at least %d", got, reason, least)
		}
		return nil
	})
}

func planSmallScene(t *testing.T) *scene {
	t.Helper()
	testbed.AllowOpenFiles(t, 4*openFiles)
	s := planScene(t, closingAfter(forever))
	s.config.OpenFiles = openFiles
	return s
}

func TestSilentSocketsCannotKeepOutANewcomer(t *testing.T) {
	for name, run := range map[string]func(testbed.T, testbed.Config) *testbed.Gateway{"run": testbed.Run, "a rendered file": testbed.RunRendered} {
		t.Run(name, func(t *testing.T) {
			s := planSmallScene(t).start(t, run)
			steady := s.signIn(t, acme)
			for range 2040 {
				s.connect(t, stranger)
			}

			testbed.Must(t, s.visit(home, globex))
			testbed.Must(t, s.visit(stranger, globex))
			testbed.Must(t, produce(steady))
			s.awaitCloses(t, "capacity", 1)
			if capacity := s.metric(t, "connection_capacity", ""); capacity < 1500 || capacity > 1780 {
				t.Errorf("the capacity is %d", capacity)
			}
		})
	}
}

func TestAuthenticatedCrowdsCannotKeepOutANewcomer(t *testing.T) {
	const crowd = 1800
	for _, subscriptions := range []int{1, 10} {
		t.Run(fmt.Sprint(subscriptions, " subscriptions"), func(t *testing.T) {
			s := planSmallScene(t)
			for i := range subscriptions {
				s.config.Subscriptions[fmt.Sprint("crowd", i)] = testbed.Both(virtualTopic)
			}
			s.start(t, testbed.Run)
			for i := range crowd {
				conn := s.connect(t, stranger)
				// The verdict is not awaited, since those past the limit get none.
				testbed.MustAsk[*kmsg.SASLHandshakeResponse](t, conn, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: testbed.Plain})
				username := fmt.Sprint("crowd", i%subscriptions)
				testbed.Must(t, conn.Send(&kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: []byte("\x00" + username + "\x00" + testbed.Password(username))}))
			}
			s.awaitCloses(t, "total_limit", 1)

			for range 50 {
				testbed.Must(t, produce(s.signIn(t, globex)))
			}
			s.awaitCloses(t, "fair_share", 50)
			if kept := s.metric(t, "connections", "globex"); kept != 50 {
				t.Errorf("the newcomer has %d connections, want 50", kept)
			}
		})
	}
}
