//go:build e2e

package fleet

import (
	"errors"
	"regexp"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
)

// awaitStatus repeats `headgate status` until it passes, or fails, and prints something to match each pattern.
func (s *scenario) awaitStatus(controlPlane *testbed.ControlPlane, passes bool, patterns ...string) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		printed, err := s.RunCommand(controlPlane, "status")
		missing := func(pattern string) bool { return !regexp.MustCompile(pattern).MatchString(printed) }
		if passes != (err == nil) || slices.ContainsFunc(patterns, missing) {
			return errors.Join(errors.New(printed), err)
		}
		return nil
	})
}

func (s *scenario) command(controlPlane *testbed.ControlPlane, answer proto.Message, args ...string) {
	s.t.Helper()
	printed, err := s.RunCommand(controlPlane, append(args, "-o", "json")...)
	testbed.Must(s.t, err)
	testbed.Must(s.t, protojson.Unmarshal([]byte(printed), answer))
}

func wantGateways[Row interface{ GetGateway() string }](t *testing.T, what string, rows []Row, want ...string) {
	t.Helper()
	var got []string
	for _, row := range rows {
		got = append(got, row.GetGateway())
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestCommandsReachTheWholeFleetThroughEitherControlPlane(t *testing.T) {
	t.Parallel()
	s := newTwoSubscriptions(t)
	s.at("groups", external)["security"] = object{"authentication": object{"maxRetries": 0, "lockoutPeriod": 600}}
	s.start(2)
	// The second starts late, so it feeds none of the Envoys, and must reach them all the same.
	s.ControlPlanes[1].Kill()
	outside := []*gateway{s.join(external, "dmz-1"), s.join(external, "dmz-2")}
	inside := s.join(internal, "inside-1").authenticate(t, "acme")
	s.ControlPlanes[1].StartAgain()

	for _, controlPlane := range s.ControlPlanes {
		s.awaitStatus(controlPlane, true, `dmz-1 +external +zone-of-dmz-1 +current`, `dmz-2 +external +zone-of-dmz-2 +current`, `inside-1 +internal .* current`)

		connections := []client{outside[0].authenticate(t, "acme"), outside[1].authenticate(t, "acme")}
		var listed api.ClientsResponse
		s.command(controlPlane, &listed, "clients", "--subscription", "acme")
		wantGateways(t, "clients", listed.GetClients(), "dmz-1", "dmz-2", "inside-1")

		var kicked api.KickResponse
		s.command(controlPlane, &kicked, "kick", "--subscription", "acme", "--group", external)
		wantGateways(t, "kick", kicked.GetClients(), "dmz-1", "dmz-2")
		for _, c := range connections {
			c.wantClosed()
		}
		inside.awaitTopics("orders", "prices")

		for _, g := range outside {
			if _, err := g.try(t, g.ports.Bootstrap(), testbed.Credential{Mechanism: testbed.Plain, Username: "other", Password: "wrong"}); err == nil {
				t.Fatal("a wrong password was taken")
			}
			g.wantRefused(t, "other")
		}
		var unlocked api.UnlockResponse
		s.command(controlPlane, &unlocked, "unlock", "other")
		wantGateways(t, "unlock", unlocked.GetLocks(), "dmz-1", "dmz-2")
		for _, g := range outside {
			g.authenticate(t, "other").awaitTopics("prices")
		}
	}
}
