package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

var (
	errBrowser   = &Refusal{http.StatusForbidden, "browser", "commands are not taken from web pages"}
	errHost      = &Refusal{http.StatusForbidden, "host", "this address is on loopback; ask for it as localhost or by its IP address"}
	errLocalOnly = &Refusal{http.StatusForbidden, "socket_only", "this command is taken only over the Unix socket"}
	errNoToken   = &Refusal{http.StatusForbidden, "no_token_set", "there is no admin.token, so this command is taken only over the Unix socket"}
	errToken     = &Refusal{http.StatusUnauthorized, "token", "this command needs the right admin token"}
)

var proxyHeaders = []string{"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip"}

// privilege is what a command asks of its caller.
type privilege uint8

const (
	// browsing is reading that a token, once set, guards on loopback too: a proxy that leads there need not say that it is one.
	browsing privilege = iota
	reading
	changing
	hostOnly
)

// Caller is who sent a command.
type Caller struct {
	// Name is "token", "anonymous", the URI in an operator's certificate, or over the socket the user's id, as "uid 1000".
	Name string
	// Address is not valid over the socket.
	Address netip.AddrPort
}

// guard decides who may do what at one listening address.
type guard struct {
	socket bool
	// loopback goes by the bound address and not by the peer's, since a proxy on this host makes every peer look local.
	loopback bool
	token    func() string
}

func (g guard) admit(r *http.Request, needs privilege) (Caller, error) {
	if g.socket {
		return Caller{Name: fmt.Sprint("uid ", r.Context().Value(peerUser{}))}, nil
	}
	token := strings.TrimSpace(g.token()) // HTTP trims a header's value
	caller, proved := Caller{Name: "anonymous"}, hasToken(r, token)
	caller.Address, _ = netip.ParseAddrPort(r.RemoteAddr) // a TCP peer always has one
	if proved {
		caller.Name = "token"
	}
	switch {
	case r.Header.Get("Origin") != "": // browsers send it with every POST
		return caller, errBrowser
	case needs == hostOnly:
		return caller, errLocalOnly
	case proved:
		return caller, nil
	case g.rebound(r) && (needs != browsing || token == ""): // behind a proxy, a browser must be asked for the password
		return caller, errHost
	case g.loopback && !forwarded(r) && (needs == reading || needs == browsing && token == ""):
		return caller, nil
	case token == "":
		return caller, errNoToken
	}
	return caller, errToken
}

// hasToken compares digests, so that its time tells neither the token nor its length.
func hasToken(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// forwarded reports a request that a proxy says it has brought from elsewhere.
func forwarded(r *http.Request) bool {
	return slices.ContainsFunc(proxyHeaders, func(name string) bool { return r.Header.Get(name) != "" })
}

// rebound reports a request to loopback under another name. A web page can make one, and read the answer, by pointing
// its own name at 127.0.0.1.
func (g guard) rebound(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	_, notIP := netip.ParseAddr(host)
	return g.loopback && notIP != nil && !strings.EqualFold(host, "localhost")
}
