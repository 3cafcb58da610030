package restrictions

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

func TestClientsWithNoPasswordHoldFewBrokerSocketsAndANewcomerGetsIn(t *testing.T) {
	const crowd, limit, gatewaysOwn = 1500, 512, 4
	testbed.AllowOpenFiles(t, 4*crowd)
	user := testbed.As(testbed.Plain, "ada")
	s := planScenario(t, closingAfter(forever))
	s.cluster = testbed.StartFake(t, 1, kfake.SeedTopics(1, virtualTopic), kfake.EnableSASL(), kfake.Superuser(user.Mechanism, user.Username, user.Password))
	s.config.Cluster = testbed.With(s.cluster.Settings(), testbed.Object{"sasl": testbed.SASL(t, user.Mechanism, user.Username)})
	s.config.Listener = testbed.With(s.config.Listener, testbed.Object{"signIn": "broker", "subscription": "direct"})
	s.config.VirtualTopics = map[string]string{"*": "*"}
	s.config.Subscriptions = map[string]testbed.Grants{"direct": testbed.Both("*")}
	s.config.Credentials = map[string][]testbed.Object{"direct": nil}
	s.start(t, testbed.Run)

	conns := make([]*testbed.Conn, crowd)
	for i := range conns {
		conns[i] = s.connect(t, otherHost)
		testbed.Must(t, conns[i].Send(&kmsg.ApiVersionsRequest{}))
	}
	s.awaitCloses(t, "unauthenticated_broker_limit", crowd-limit)
	testbed.Must(t, s.writeOnce(otherHost, user))
	testbed.Eventually(t, func() error {
		if open := s.cluster.Open(); open > limit+gatewaysOwn {
			return fmt.Errorf("the broker has %d connections", open)
		}
		return nil
	})
	if timedOut := s.metric(t, "closes_total", `reason="sign_in_timeout"`); timedOut > 0 {
		t.Errorf("the sockets went only when %d clients had timed out", timedOut)
	}
}
