package main

import (
	"crypto/tls"
	"crypto/x509"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

const (
	serveMinimal  = "exec headgate serve -c examples/minimal.yaml --bind 127.0.0.1:"
	bootstrapBoth = "headgate bootstrap --control-plane localhost:9645,127.0.0.1:9646 --cert fleet/gateway-external.pem"
)

// newFleetShell also has the two-group example, and ports for it and for two control planes.
func newFleetShell(t *testing.T) *shell {
	s := newShell(t)
	ports := []string{"9197", "9292", "9293", "9294", "9295", "9296", "9297", "9645", "9646"}
	free, before := testbed.FreePorts(t, len(ports)), s.localize
	// One pass over whole addresses and numbers, so that no new port is taken for an example's.
	s.localize = func(text string) string {
		return regexp.MustCompile(`127\.0\.0\.1:9092|\d+`).ReplaceAllStringFunc(text, func(found string) string {
			if i := slices.Index(ports, found); i >= 0 {
				return strconv.Itoa(free + i)
			}
			return before(found)
		})
	}
	s.write("examples/two-groups.yaml", s.localize(repositoryFile(t, "examples/two-groups.yaml")))
	s.env = append(s.env, "TEAM_A_PASSWORD="+password)
	return s
}

// makeFleetFiles makes the certificates, and the bootstrap of the minimal example's gateway.
func (s *shell) makeFleetFiles() {
	s.run(s.localize("headgate certs --control-plane && headgate certs --gateway external && "+bootstrapBoth+" > envoy.yaml"), exitOK)
}

func (s *shell) startControlPlane(port string) *job {
	controlPlane := s.start(s.localize(serveMinimal + port))
	controlPlane.await("the control plane is ready")
	return controlPlane
}

func (s *shell) join() *job {
	gateway := s.start("exec headgate run --bootstrap envoy.yaml --workers 1")
	gateway.await("the gateway has started")
	return gateway
}

func (s *shell) trusting(file string) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(s.read(file)))
	return &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}
}

func TestTheControlPlanePageRunsTwoGroups(t *testing.T) {
	s := newFleetShell(t)
	for _, block := range blocks(t, "docs/guides/control-plane.md", "console") {
		for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(s.localize(block), -1)[1:] {
			command, output, _ := strings.Cut(step, "\n")
			if command, background := strings.CutSuffix(command, " &"); background {
				s.start("exec " + command).await(strings.ReplaceAll(regexp.QuoteMeta(output), `\.\.\.`, ".*"))
			} else {
				s.replay(command, output)
			}
		}
	}
	trust := s.trusting("examples/tls/ca.pem")
	s.authenticate("127.0.0.1:9192", "acme", trust)
	s.roundTrip("acme", password, kgo.DialTLSConfig(trust))
	inside := s.authenticate("127.0.0.1:9292", "team-a", nil)
	testbed.RoundTrip(t, testbed.NewClient(t, inside.RemoteAddr().String(), credentialOf("team-a").Option()), source, brokers)
	if testbed.Connect(t, inside.RemoteAddr().String(), nil).Authenticate(credentialOf("acme"), 1) == nil {
		t.Error("the internal group admits a subscription of the external one")
	}
}

func TestAGatewayWaitsForAControlPlaneOutlivesItAndCatchesUpWithAnother(t *testing.T) {
	s := newFleetShell(t)
	s.makeFleetFiles()
	gateway := s.join()
	testbed.Must(t, s.portIsFree())

	first := s.startControlPlane("9646")
	conn := s.authenticate("127.0.0.1:9192", "acme", nil)
	first.signal(syscall.SIGKILL)
	gateway.signal(syscall.SIGHUP)
	s.roundTrip("acme", password)
	s.wantOpen(conn)

	s.edit("username: acme,", "username: acme-2,")
	second := s.startControlPlane("9645")
	conn.AwaitClose(t)
	s.roundTrip("acme-2", password)

	for _, j := range []*job{second, gateway} {
		j.signal(syscall.SIGTERM)
		j.wait(exitOK)
	}
}

func TestAnEnvoyWithAnotherGroupsCertificateGetsNothing(t *testing.T) {
	s := newFleetShell(t)
	s.makeFleetFiles()
	s.edit("  external:", "  internal:")
	s.edit("[external]", "[internal]")
	s.run("headgate certs --gateway internal --out gateway-external --force", exitOK)
	controlPlane := s.startControlPlane("9645")
	s.join()
	controlPlane.await("a gateway has another group's certificate")
	testbed.Must(t, s.portIsFree())
}

func TestACertificateInTheWrongRoleIsRefusedWithTheRemedy(t *testing.T) {
	s := newFleetShell(t)
	s.run(s.localize(serveMinimal+"9645"), exitFailed, "headgate certs --control-plane")
	s.run(bootstrapBoth, exitFailed, "headgate certs --gateway GROUP")
	s.makeFleetFiles()
	s.run(s.localize(serveMinimal+"9645 --cert fleet/gateway-external.pem"), exitFailed, "headgate certs --control-plane")
	s.run(strings.Replace(bootstrapBoth, "gateway-external", "control-plane", 1), exitFailed, "headgate certs --gateway GROUP")
	s.run(bootstrapBoth+" --admin-bind localhost", exitUsage, "an IP address and a port")
	s.run("headgate certs --gateway 'a b'", exitFailed, "letters, digits")
	s.run("headgate certs --gateway external --operator alice", exitUsage)
}

func TestServeSaysWhyItCannotStart(t *testing.T) {
	s := newFleetShell(t)
	s.makeFleetFiles()
	s.startControlPlane("9645")
	s.run(s.localize(serveMinimal+"9645"), exitFailed, "--bind")
	s.edit("cluster: main", "cluster: other")
	s.run(s.localize(serveMinimal+"9646"), exitFailed, "examples/minimal.yaml:")
}
