package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
)

const token, generated = "correct-horse", "battery-staple"

// fake counts the commands that reach it.
type fake struct {
	calls    atomic.Int32
	unready  error
	recorded chan Command
}

func (f *fake) Clients(context.Context, *api.ClientsRequest) (*api.ClientsResponse, error) {
	f.calls.Add(1)
	return &api.ClientsResponse{}, nil
}

func (f *fake) Kick(_ context.Context, r *api.KickRequest) (*api.KickResponse, error) {
	f.calls.Add(1)
	return &api.KickResponse{Clients: []*api.ClientConnection{{Username: r.GetSelector().GetUsername()}}}, nil
}

func (f *fake) Unlock(context.Context, *api.UnlockRequest) (*api.UnlockResponse, error) {
	f.calls.Add(1)
	return &api.UnlockResponse{}, nil
}

func (f *fake) Trace(context.Context, *api.TraceRequest) (*api.TraceResponse, error) {
	f.calls.Add(1)
	return &api.TraceResponse{}, nil
}

func (f *fake) Status(context.Context, *api.StatusRequest) (*api.StatusResponse, error) {
	f.calls.Add(1)
	return &api.StatusResponse{}, nil
}

func (f *fake) Topology(context.Context, *api.TopologyRequest) (*api.TopologyResponse, error) {
	f.calls.Add(1)
	return &api.TopologyResponse{}, nil
}

func (f *fake) Ready() error                       { return f.unready }
func (f *fake) Drain()                             { f.calls.Add(1) }
func (f *fake) AwaitDrained(context.Context) error { return nil }

func newServer(token string) (*Server, *fake) {
	f := &fake{recorded: make(chan Command, 16)}
	return &Server{
		Service: f, Inspector: f, Process: f, Ready: f.Ready, Token: func() string { return token },
		Log: slog.New(slog.DiscardHandler), Record: func(c Command) { f.recorded <- c },
		Metrics: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { f.calls.Add(1) }),
	}, f
}

// send takes headers as pairs of name and value.
func send(s *Server, g guard, method, url, body string, headers ...string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, url, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", jsonType)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	s.handler(g).ServeHTTP(response, request)
	return response
}

func TestEachCommandNeedsItsPrivilege(t *testing.T) {
	local, remote, unset := guard{loopback: true, token: given, generatedToken: generated}, guard{token: given}, guard{loopback: true, token: noToken, generatedToken: generated}
	right, wrong := []string{"Authorization", "Bearer " + token}, []string{"Authorization", "Bearer " + token + "x"}
	own := []string{"Authorization", "Bearer " + generated}
	const read = "clients trace status topology "
	for name, c := range map[string]struct {
		guard   guard
		host    string
		headers []string
		may     string
	}{
		"the socket":                     {guard{socket: true}, "any", nil, read + "kick unlock drain"},
		"loopback":                       {local, "127.0.0.1:9644", nil, ""},
		"loopback with no token set":     {unset, "localhost:9644", nil, ""},
		"the generated token":            {unset, "127.0.0.1:9644", own, read},
		"the same beside an admin token": {local, "127.0.0.1:9644", own, read},
		"the console's cookie":           {unset, "127.0.0.1:9644", []string{"Cookie", "headgate9644=" + unset.cookieValue()}, ""},
		"its value as a token":           {unset, "127.0.0.1:9644", []string{"Authorization", "Bearer " + unset.cookieValue()}, ""},
		"loopback with the token":        {local, "127.0.0.1:9644", right, read + "kick unlock"},
		"loopback with a wrong token":    {local, "127.0.0.1:9644", wrong, ""},
		"an empty token for none":        {guard{loopback: true, token: noToken}, "127.0.0.1:9644", []string{"Authorization", "Bearer "}, ""},
		"a proxy with the token":         {local, "127.0.0.1:9644", append([]string{"Forwarded", "for=203.0.113.9"}, right...), read + "kick unlock"},
		"remote":                         {remote, "127.0.0.1:9644", nil, ""},
		"remote with the token":          {remote, "gateway.example", right, read + "kick unlock"},
		"remote with a wrong token":      {remote, "gateway.example", wrong, ""},
		"remote when there is no token":  {guard{token: noToken}, "gateway.example", right, ""},
		"a web page":                     {local, "127.0.0.1:9644", append([]string{"Origin", "null"}, right...), ""},
		"a form":                         {local, "127.0.0.1:9644", append([]string{"Content-Type", "text/plain"}, right...), ""},
		"a name pointed at loopback":     {local, "localhost.example:9644", nil, ""},
	} {
		for _, command := range []string{Clients, Trace, Status, Topology, Kick, Unlock, Drain} {
			s, f := newServer(token)
			status := send(s, c.guard, http.MethodPost, "http://"+c.host+commandPath+command, "{}", c.headers...).Code
			may, recorded := strings.Contains(c.may, command), <-f.recorded
			if may != (status == http.StatusOK) || may != (f.calls.Load() == 1) || may != (recorded.Refusal == nil) {
				t.Errorf("%s, %s: status %d, %d calls, recorded as %v", name, command, status, f.calls.Load(), recorded.Refusal)
			}
		}
	}
}

func TestAWebPageCannotReadMetricsOnLoopback(t *testing.T) {
	s, f := newServer("")
	if status := send(s, guard{loopback: true, token: noToken}, http.MethodGet, "http://page.example/metrics", "").Code; status != http.StatusForbidden || f.calls.Load() != 0 {
		t.Errorf("status %d", status)
	}
	send(s, guard{token: noToken}, http.MethodGet, "http://gateway.example/metrics", "")
	if f.calls.Load() != 1 {
		t.Error("an address beyond loopback cannot be scraped by name")
	}
}

func TestABadRequestIsRefusedWithItsCause(t *testing.T) {
	for body, says := range map[string]string{
		"":                                     "cannot read",
		`{"selecter": {}}`:                     "selecter",
		`{"reason": 1}`:                        "cannot read",
		strings.Repeat(" ", maxRequest) + "{}": "at most 4096 bytes",
	} {
		s, f := newServer("")
		response := send(s, guard{socket: true}, http.MethodPost, commandPath+Kick, body)
		if response.Code != http.StatusBadRequest || !strings.Contains(response.Body.String(), says) || f.calls.Load() != 0 {
			t.Errorf("%.20q: %d %s", body, response.Code, response.Body)
		}
	}
}

func TestAnUnreadyProcessIsHealthyAndSaysWhy(t *testing.T) {
	s, f := newServer("")
	f.unready = errors.New("warming up")
	healthy, ready := send(s, guard{token: noToken}, http.MethodGet, "/healthz", ""), send(s, guard{token: noToken}, http.MethodGet, "/readyz", "")
	if healthy.Code != http.StatusOK || ready.Code != http.StatusServiceUnavailable || ready.Body.String() != "warming up\n" {
		t.Errorf("healthz %d, readyz %d %s", healthy.Code, ready.Code, ready.Body)
	}
}

func TestACommandIsRecordedWithItsCaller(t *testing.T) {
	s, f := newServer(token + " ")
	path := filepath.Join(t.TempDir(), "s")
	socket, err := ListenSocket(path)
	testbed.Must(t, err)
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	t.Cleanup(s.Serve(socket))
	t.Cleanup(s.Serve(tcp))

	request := &api.KickRequest{Selector: &api.ClientSelector{Username: "acme"}}
	for name, client := range map[string]*Client{fmt.Sprint("uid ", os.Geteuid()): OverSocket(path), "token": OverTCP(tcp.Addr().String(), token)} {
		response, err := client.Kick(t.Context(), request)
		testbed.Must(t, err)
		if c := <-f.recorded; c.Caller.Name != name || c.Caller.Address.IsValid() != (name == "token") || response.GetClients()[0].GetUsername() != "acme" {
			t.Errorf("%s got %v, recorded as %+v", name, response, c)
		}
	}
	_, err = OverTCP(tcp.Addr().String(), "guess").Kick(t.Context(), request)
	if refusal, ok := errors.AsType[*Refusal](err); !ok || *refusal != *errNeedsAdminToken {
		t.Errorf("a wrong token gave %v", err)
	}
}

func TestTheClientFollowsNoRedirect(t *testing.T) {
	var requests atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	defer other.Close()
	_, err := OverTCP(other.Listener.Addr().String(), token).Clients(t.Context(), &api.ClientsRequest{})
	if err == nil || !strings.Contains(err.Error(), "not a gateway's") || requests.Load() != 1 {
		t.Errorf("after %d requests: %v", requests.Load(), err)
	}
}

func given() string { return token }

func noToken() string { return "" }
