//go:build e2e

// Package ledger tests limits that hold across a group, on real gateways and a real Valkey or Redis.
package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/valkey-io/valkey-go"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/ledgerproto"
	"github.com/headgate/headgate/gateway/ledger"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/internal/testbed"
)

type object = testbed.Object

const group = "external"

// server is a ledger whose user for gateways may do only what the manual says that it needs.
type server struct {
	*testbed.Valkey

	t         *testing.T
	authority *testbed.Authority
}

func startServer(t *testing.T, program string) *server {
	return startServerWith(t, "127.0.0.1", program, testbed.NewAuthority(t))
}

func startServerWith(t *testing.T, host, program string, authority *testbed.Authority, flags ...string) *server {
	user := strings.Fields("--" + strings.Replace(manual(t, "text", "user "), "PASSWORD", testbed.Password("headgate"), 1))
	s := &server{testbed.StartValkeyAt(t, host, program, authority, append(flags, user...)...), t, authority}
	s.Settings["username"] = "headgate"
	s.Settings["password"] = testbed.Secret(t, testbed.Password("headgate"))
	return s
}

// manual returns the block of docs/guides/ledger.md that is in a language and starts with a text.
func manual(t *testing.T, language, start string) string {
	page, err := os.ReadFile("../../docs/guides/ledger.md")
	testbed.Must(t, err)
	found := regexp.MustCompile("(?s)```" + language + "\n(" + start + ".*?)```").FindSubmatch(page)
	if found == nil {
		t.Fatalf("the manual has no block that starts with %q", start)
	}
	return string(found[1])
}

// do runs a command as the server's administrator.
func (s *server) do(command ...string) valkey.ValkeyMessage {
	s.t.Helper()
	client, err := valkey.NewClient(valkey.ClientOption{
		InitAddress: []string{s.Address}, TLSConfig: s.authority.TLS(), Password: testbed.Password("default"), ForceSingleClient: true, DisableCache: true,
	})
	testbed.Must(s.t, err)
	defer client.Close()
	answer, err := client.Do(testbed.Context(s.t), client.B().Arbitrary(command[0]).Args(command[1:]...).Build()).ToMessage()
	if !valkey.IsValkeyNil(err) {
		testbed.Must(s.t, err)
	}
	return answer
}

func (s *server) texts(command ...string) []string {
	s.t.Helper()
	answer := s.do(command...)
	texts, err := answer.AsStrSlice()
	testbed.Must(s.t, err)
	return texts
}

func (s *server) number(command ...string) int64 {
	s.t.Helper()
	answer := s.do(command...)
	number, err := answer.AsInt64()
	testbed.Must(s.t, err)
	return number
}

// info returns one figure of a section of INFO.
func (s *server) info(section, name string) string {
	s.t.Helper()
	answer := s.do("INFO", section)
	text, err := answer.ToString()
	testbed.Must(s.t, err)
	_, after, _ := strings.Cut(text, "\n"+name+":")
	value, _, _ := strings.Cut(after, "\r")
	return value
}

// startCluster returns three nodes that each have a third of the hash slots. Their certificates hold only host, and they
// redirect to 127.0.0.1.
func startCluster(t *testing.T, host string, flags ...string) (nodes []*server) {
	const size, slots = 3, 16384
	authority := testbed.NewAuthority(t)
	for i := range size {
		bus := strconv.Itoa(testbed.FreePorts(t, 1))
		node := startServerWith(t, host, testbed.ValkeyServer, authority,
			append(flags, "--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-announce-ip", "127.0.0.1")...)
		nodes = append(nodes, node)
		node.do("CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(i*slots/size), strconv.Itoa((i+1)*slots/size-1))
		nodes[0].do("CLUSTER", "MEET", "127.0.0.1", strings.TrimPrefix(node.Address, host+":"), bus)
	}
	for _, node := range nodes {
		testbed.Eventually(t, func() error {
			if info := node.do("CLUSTER", "INFO"); !strings.Contains(info.String(), "cluster_state:ok") {
				return fmt.Errorf("the cluster has not formed: %s", info.String())
			}
			return nil
		})
	}
	return nodes
}

// ledgerConn is a real ledger for simulated gateways, each with the client that a real one has.
type ledgerConn struct {
	t       *testing.T
	access  *ledger.Access
	clients map[ledgerproto.GatewayID]*ledger.Client
}

func (s *server) ledgerConn(group string) *ledgerConn {
	var spec api.Ledger
	testbed.Must(s.t, protojson.Unmarshal(asJSON(s.t, s.Settings), &spec))
	access, err := ledger.NewAccess(group, &spec, secret.Read)
	testbed.Must(s.t, err)
	return &ledgerConn{t: s.t, access: access, clients: map[ledgerproto.GatewayID]*ledger.Client{}}
}

func (l *ledgerConn) Exchange(id ledgerproto.GatewayID, request *ledgerproto.Request, _ time.Time) (*ledgerproto.Reply, error) {
	if l.clients[id] == nil {
		l.clients[id] = ledger.NewClient(l.access, id)
		l.t.Cleanup(l.clients[id].Close)
	}
	reply, err := l.clients[id].Exchange(context.Background(), request)
	if err != nil {
		delete(l.clients, id) // so that the next need not wait to dial
	}
	return reply, err
}

// must makes an exchange for the gateway of that number.
func (l *ledgerConn) must(gateway byte, request ledgerproto.Request) *ledgerproto.Reply {
	l.t.Helper()
	reply, err := l.Exchange(ledgerproto.GatewayID{gateway}, &request, time.Time{})
	testbed.Must(l.t, err)
	return reply
}

func asJSON(t *testing.T, value any) []byte {
	text, err := json.Marshal(value)
	testbed.Must(t, err)
	return text
}
