package admin

import (
	"context"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/testbed"
)

func serveAt(t *testing.T, s *Server, address string) (bound string, stop func()) {
	listener, err := ListenTCP(address)
	testbed.Must(t, err)
	return listener.Addr().String(), s.Serve(listener)
}

func TestTheGeneratedTokenIsPrivateAndLastsForOneStart(t *testing.T) {
	s, _ := newServer("")
	address, stop := serveAt(t, s, testbed.Loopback(testbed.FreePorts(t, 1)))
	for _, path := range []string{TokenFile(address), LinkFile(address)} {
		info, err := os.Stat(path)
		testbed.Must(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
	}
	resolved, first := FindToken(t.Context(), strings.Replace(address, "127.0.0.1", "localhost", 1))
	_, err := OverTCP(resolved, first).Clients(t.Context(), &api.ClientsRequest{})
	testbed.Must(t, err)
	if resolved != address {
		t.Errorf("the token would be sent to %s", resolved)
	}
	stop()
	if _, err := os.Stat(TokenFile(address)); err == nil {
		t.Error("the token's file outlives its server")
	}
	_, stop = serveAt(t, s, address)
	defer stop()
	_, err = OverTCP(address, first).Clients(t.Context(), &api.ClientsRequest{})
	testbed.WantError(t, err, "the server generated")
}

func TestTheGeneratedTokenGoesToNoOtherServer(t *testing.T) {
	s, _ := newServer("")
	address, stop := serveAt(t, s, testbed.Loopback(testbed.FreePorts(t, 1)))
	defer stop()
	other, err := net.Listen("tcp", strings.Replace(address, "127.0.0.1", "127.0.0.2", 1))
	testbed.Must(t, err)
	defer other.Close()
	if _, token := FindToken(t.Context(), other.Addr().String()); token != "" {
		t.Error("another address with the same port would get the token")
	}
	here, there := &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)}, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 2), Port: 9644}
	if binds := possibleBindAddresses(here, there); len(binds) > 0 {
		t.Errorf("another host would get the token of %v", binds)
	}
}

func TestTheLinkIsExchangedForACookieThatOpensOnlyPages(t *testing.T) {
	s, _ := newServer("")
	s.Console = func(context.Context, *api.PageRequest) (*api.PageResponse, error) {
		return &api.PageResponse{Status: http.StatusOK}, nil
	}
	g := guard{loopback: true, token: noToken, generatedToken: generated}
	exchange := send(s, g, http.MethodGet, "http://localhost:9644/why?q=acme&token="+generated, "", "X-Forwarded-Proto", "https")
	if exchange.Code != http.StatusSeeOther || exchange.Header().Get("Location") != "/why?q=acme" {
		t.Fatalf("got %d with %v", exchange.Code, exchange.Header())
	}
	cookie, err := http.ParseSetCookie(exchange.Header().Get("Set-Cookie"))
	testbed.Must(t, err)
	if !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteLaxMode || strings.Contains(cookie.Value, generated) {
		t.Errorf("the cookie is %v", cookie)
	}
	restarted, withPassword := g, g
	restarted.generatedToken, withPassword.token = "another", given
	for name, c := range map[string]struct {
		guard        guard
		method, path string
		want         int
	}{
		"a page":                     {g, http.MethodGet, GatewaysPage, http.StatusOK},
		"the list of clients":        {g, http.MethodPost, commandPath + Clients, http.StatusUnauthorized},
		"the link":                   {g, http.MethodPost, commandPath + ConsoleLink, http.StatusUnauthorized},
		"a page after a restart":     {restarted, http.MethodGet, GatewaysPage, http.StatusUnauthorized},
		"a page once a token is set": {withPassword, http.MethodGet, GatewaysPage, http.StatusUnauthorized},
	} {
		if got := send(s, c.guard, c.method, "http://localhost:9644"+c.path, "{}", "Cookie", cookie.Name+"="+cookie.Value).Code; got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
