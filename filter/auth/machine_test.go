package auth

import (
	"errors"
	"net/netip"
	"testing"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/clientip"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/policy"
)

// queuedChecker runs its jobs when a test says so.
type queuedChecker struct {
	Checker
	jobs []func()
}

func (q *queuedChecker) Compute(_ clientip.Address, job func()) bool {
	q.jobs = append(q.jobs, job)
	return true
}

// passwordCheck is a machine that has been given a password, with no connection around it.
type passwordCheck struct {
	Machine
	conditions Conditions
	checker    queuedChecker
	signals    int
}

func offerPassword(t *testing.T, password, address string) *passwordCheck {
	t.Helper()
	compiled, err := policy.Compile(&api.Policy{
		Listener: "external/public",
		Cluster:  &api.Cluster{Bootstrap: []string{"kafka-1:9092"}},
		Routing:  &api.Policy_Ports{Ports: &api.PortsRouting{Host: "gateway", First: 9001, BrokerIds: "1"}},
		Subscriptions: map[string]*api.PolicySubscription{"acme": {
			Credentials: []*api.PolicyCredential{{Username: "acme", Verifier: policy.NewVerifier("acme", "right").String()}},
			AllowFrom:   []string{"198.51.100.0/24"},
		}},
	})
	if err != nil {
		t.Fatal(err)
	}
	p := &passwordCheck{conditions: Conditions{Policy: compiled, Address: netip.MustParseAddr(address), Now: time.Unix(1_800_000_000, 0)}}
	p.Machine = NewMachine(&p.checker, limit.NewGroup().Lockouts, nil, func() { p.signals++ })
	if err := p.Start(compiled, policy.Plain); err != nil {
		t.Fatal(err)
	}
	if result := p.Receive([]byte("\x00acme\x00"+password), p.conditions); result.Outcome != Checking {
		t.Fatalf("got %+v, want a check on another goroutine", result)
	}
	return p
}

func (p *passwordCheck) verdict() Result {
	p.checker.jobs[0]()
	return p.Resume(p.conditions)
}

func TestTheRightPasswordYieldsAPrincipal(t *testing.T) {
	p := offerPassword(t, "right", "198.51.100.7")
	result := p.verdict()
	if result.Outcome != Accepted || result.Principal.Credential.Subscription.Name != "acme" || p.signals != 1 {
		t.Errorf("got %+v after %d signals", result, p.signals)
	}
}

func TestEveryRejectionTellsTheClientTheSameAndNoSoonerThanTheFailureDelay(t *testing.T) {
	for want, p := range map[string]*passwordCheck{
		"wrong_password":      offerPassword(t, "wrong", "198.51.100.7"),
		"address_not_allowed": offerPassword(t, "right", "203.0.113.5"),
	} {
		result := p.verdict()
		if result.Outcome != Rejected || reason.Of(result.Err) != want || result.Principal.Credential != nil {
			t.Errorf("got %+v, want a rejection for %s", result, want)
		}
		if result.ClientMessage != "Authentication failed: invalid username or password" || result.Until.Sub(p.conditions.Now) < FailureDelay {
			t.Errorf("%s: the client is told %q at %v", want, result.ClientMessage, result.Until)
		}
	}
}

func TestACancelledCheckIsNotRunAndGivesNoVerdict(t *testing.T) {
	p := offerPassword(t, "right", "198.51.100.7")
	p.Cancel()
	if result := p.verdict(); result.Outcome != Unavailable || !errors.Is(result.Err, ErrHashersBusy) || p.signals != 0 {
		t.Errorf("got %+v after %d signals", result, p.signals)
	}
}
