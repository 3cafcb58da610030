package ledger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/limit"
	"github.com/headgate/headgate/internal/testbed"
)

const password = "hunter2"

// fakeServer serves a port on loopback by answering whatever arrives with the same text.
func fakeServer(t *testing.T, answer string) *api.Ledger {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				for buffer := make([]byte, 1<<16); ; {
					n, err := conn.Read(buffer)
					if err != nil {
						return
					}
					_, _ = io.WriteString(conn, strings.Repeat(answer, strings.Count("\n"+string(buffer[:n]), "\n*")))
				}
			}()
		}
	}()
	return &api.Ledger{Valkey: []string{listener.Addr().String()}, Password: &api.Secret{}, ExpectedGateways: 3}
}

func startSyncer(t *testing.T) *Syncer {
	s := NewSyncer(limit.NewGroup().Ledger, slog.New(slog.DiscardHandler))
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
	return s
}

func awaitFailure(t *testing.T, s *Syncer) string {
	testbed.Eventually(t, func() error {
		if s := s.Status(); s == nil || s.Failures == 0 {
			return fmt.Errorf("the status is %+v", s)
		}
		return nil
	})
	return s.Problem().Error()
}

func TestAServerThatIsNoLedgerMeansTheFairShareAndLeaksNoPassword(t *testing.T) {
	for name, answer := range map[string]string{
		"silent":              "",
		"a web server":        "HTTP/1.1 400 Bad Request\r\n\r\n",
		"always agreeing":     "+OK\r\n",
		"always a list":       "*2\r\n:1\r\n:2\r\n",
		"saying too much":     "+OK\r\n+OK\r\n",
		"a huge length":       "*99999999999\r\n",
		"moved nowhere":       "-MOVED\r\n",
		"a negative length":   "$-7\r\n",
		"repeating a command": "-ERR what is " + password + "\r\n",
		"repeating its start": "-ERR unknown command 'AUTH', with args beginning with: '" + password[:6] + "'\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startSyncer(t)
			access, err := NewAccess("external", fakeServer(t, answer), func(*api.Secret) (string, error) { return password, nil })
			testbed.Must(t, err)
			s.SetAccess(access)
			if problem := awaitFailure(t, s); !strings.Contains(problem, "1/3 of each limit") || strings.Contains(problem, password[:6]) {
				t.Errorf("the problem is %q", problem)
			}
		})
	}
}

func TestAMissingPasswordMeansTheFairShareUntilTheLedgerIsRemoved(t *testing.T) {
	s := startSyncer(t)
	access, _ := NewAccess("external", fakeServer(t, ""), func(*api.Secret) (string, error) { return "", errors.New("it has not come") })
	s.SetAccess(access)
	if problem := awaitFailure(t, s); !strings.HasSuffix(problem, "1/3 of each limit: the ledger's password: it has not come") {
		t.Errorf("the problem is %q", problem)
	}
	s.SetAccess(nil)
	testbed.Eventually(t, func() error {
		if gateways, _ := s.pool.Status(); gateways != 0 {
			return errors.New("the pool is open")
		}
		return s.Problem()
	})
}

func TestAClusterCannotSendAPasswordBeyondLoopbackInTheClearUnasked(t *testing.T) {
	local := []string{"localhost:6379"}
	for spec, want := range map[*api.Ledger]bool{
		{Valkey: local}:                         false,
		{Valkey: local, Plaintext: true}:        true,
		{Valkey: local, Tls: &api.ClusterTls{}}: true,
	} {
		access, err := NewAccess("external", spec, nil)
		testbed.Must(t, errors.Join(err, access.checkAddress("127.0.0.1:6380")))
		if err := access.checkAddress("192.0.2.1:6379"); (err == nil) != want {
			t.Errorf("%v gives %v", spec, err)
		}
	}
}
