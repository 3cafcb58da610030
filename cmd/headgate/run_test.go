package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

const runMinimal = "exec headgate run -c examples/minimal.yaml --workers 1"

func (s *shell) startGateway() (gateway *job, envoyPID int) {
	gateway = s.start(runMinimal)
	envoyPID, err := strconv.Atoi(gateway.await(`group external is ready \(Envoy [\d.]+, pid (\d+)\)`)[1])
	testbed.Must(s.t, err)
	return gateway, envoyPID
}

func (s *shell) portIsFree() error {
	conn, err := net.Dial("tcp", s.localize("127.0.0.1:9192"))
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(errors.New("something still listens"), conn.Close())
}

func TestRunServesTheMinimalExampleUntilASignal(t *testing.T) {
	s := newShell(t)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		gateway, _ := s.startGateway()
		s.roundTrip("acme", password)
		gateway.signal(signal)
		if printed := gateway.wait(exitOK); strings.Contains(printed, "/readyz fails") {
			t.Errorf("a working gateway warns about its readiness:\n%s", printed)
		}
		testbed.Must(t, s.portIsFree())
	}
}

func TestEnvoyDoesNotOutliveAKilledRun(t *testing.T) {
	s := newShell(t)
	gateway, _ := s.startGateway()
	gateway.signal(syscall.SIGKILL)
	testbed.Eventually(t, s.portIsFree)
	s.run(`test -z "$(ls -A "$TMPDIR")"`, 0)
}

func TestRunExitsWith3WhenEnvoyDies(t *testing.T) {
	gateway, envoyPID := newShell(t).startGateway()
	testbed.Must(t, syscall.Kill(envoyPID, syscall.SIGKILL))
	gateway.wait(exitDied, "Envoy died (signal: killed)")
}

func TestGatewaysShareAHostButNotAPort(t *testing.T) {
	one, other := newShell(t), newShell(t)
	one.startGateway()
	other.startGateway()
	one.run(runMinimal, exitFailed, "Another program has that port")
	one.roundTrip("acme", password)
	other.roundTrip("acme", password)
}

func TestRunSaysWhichProgramIsMissing(t *testing.T) {
	s := newShell(t)
	s.run(runMinimal+" --envoy ./absent", exitFailed, "found no Envoy", "pip install")
	s.run(runMinimal+" --module absent.so", exitFailed, "found no module at absent.so", "make build")
}

func TestMoreClientsThanOpenFilesDisplaceTheOldestAndTheGatewayGoesOn(t *testing.T) {
	const softLimit, hardLimit = 64, 700
	s := newShell(t)
	gateway := s.start(fmt.Sprintf("ulimit -Sn %d; ulimit -Hn %d; %s", softLimit, hardLimit, runMinimal))
	gateway.await(`(?s)up to 81 client connections.*is ready`)
	many := make([]*testbed.Conn, hardLimit+100)
	for i := range many {
		many[i] = testbed.Connect(t, s.localize("127.0.0.1:9192"), nil)
	}
	many[0].AwaitClose(t)
	s.roundTrip("acme", password)
	served := 0
	for _, conn := range many {
		_, err := testbed.Ask[*kmsg.ApiVersionsResponse](conn, &kmsg.ApiVersionsRequest{})
		if errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatal(err)
		}
		if err == nil {
			served++
		}
	}
	if served <= softLimit || served > 81 {
		t.Errorf("%d connections are served", served)
	}
	for _, conn := range many {
		testbed.Must(t, errors.Join(conn.Conn.(*net.TCPConn).SetLinger(0), conn.Close()))
	}
	s.authenticate("127.0.0.1:9192", "acme", nil) // Envoy may not have seen them go yet.
	s.roundTrip("acme", password)
}

func TestAPROXYHeaderNamesTheClientAndLeavesTheBrokersPort(t *testing.T) {
	s := newShell(t)
	s.edit("        bind:", "        proxyProtocol: {trusted: [127.0.0.1]}\n        bind:")
	s.edit("    produce: [orders]", "    allowFrom: [198.51.100.7]\n    produce: [orders]")
	s.startGateway()
	for _, header := range []string{
		"PROXY TCP4 198.51.100.7 127.0.0.1 50000 1\r\n",
		"\r\n\r\n\x00\r\nQUIT\n\x21\x11\x00\x0c" + "\xc6\x33\x64\x07" + "\x7f\x00\x00\x01" + "\xc3\x50\x00\x01",
	} {
		s.roundTrip("acme", password, kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			if err == nil {
				_, err = io.WriteString(conn, header)
			}
			return conn, err
		}))
	}
}
