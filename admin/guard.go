package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

var (
	errBrowser             = &Refusal{http.StatusForbidden, "browser", "commands are not accepted from web pages"}
	errHost                = &Refusal{http.StatusForbidden, "host", "this address is on loopback; ask for it as localhost or by its IP address"}
	errSocketOnly          = &Refusal{http.StatusForbidden, "socket_only", "this command is accepted only over the Unix socket"}
	errNoToken             = &Refusal{http.StatusForbidden, "no_token_set", "there is no admin.token, so this command is accepted only over the Unix socket; use -c or --socket"}
	errNeedsAdminToken     = &Refusal{http.StatusUnauthorized, "token", "this command needs the right admin token"}
	errNeedsGeneratedToken = &Refusal{http.StatusUnauthorized, "token", "this command needs the token that the server generated at its start, which only its own user can read"}
)

// privilege is what a command requires of its caller.
type privilege uint8

const (
	readPrivilege privilege = iota
	writePrivilege
	socketPrivilege
)

// Caller is who sent a command.
type Caller struct {
	// Name is "token", "generated token", "anonymous", the URI in an operator's certificate, or over the socket the user's id, as "uid 1000".
	Name string
	// Address is not valid over the socket.
	Address netip.AddrPort
}

// guard decides who may do what at one listening address.
type guard struct {
	socket bool
	// loopback depends on the bound address and not on the peer's, because a proxy on this host makes every peer look local.
	loopback bool
	// token returns the admin token, or "". generatedToken allows only reading.
	token          func() string
	generatedToken string
}

// The names of callers over TCP.
const (
	anonymous   = "anonymous"
	byToken     = "token"
	byGenerated = "generated token"
)

// adminToken is trimmed, as HTTP trims a header's value.
func (g guard) adminToken() string { return strings.TrimSpace(g.token()) }

func (g guard) authorize(r *http.Request, needs privilege) (Caller, error) {
	if g.socket {
		return Caller{Name: fmt.Sprint("uid ", r.Context().Value(peerUser{}))}, nil
	}
	token := g.adminToken()
	given := bearerToken(r)
	caller := tcpCaller(r, anonymous)
	switch {
	case matchesSecret(given, token):
		caller.Name = byToken
	case matchesSecret(given, g.generatedToken):
		caller.Name = byGenerated
	}
	switch {
	case r.Header.Get("Origin") != "": // browsers send it with every POST
		return caller, errBrowser
	case needs == socketPrivilege:
		return caller, errSocketOnly
	case caller.Name == byToken, caller.Name == byGenerated && needs == readPrivilege:
		return caller, nil
	case token != "":
		return caller, errNeedsAdminToken
	case needs == readPrivilege:
		return caller, errNeedsGeneratedToken
	}
	return caller, errNoToken
}

func tcpCaller(r *http.Request, name string) Caller {
	address, _ := netip.ParseAddrPort(r.RemoteAddr) // a TCP peer always has one
	return Caller{Name: name, Address: address}
}

func bearerToken(r *http.Request) string {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return given
}

// matchesSecret compares digests, so that its timing reveals neither the secret nor its length. An empty secret matches nothing.
func matchesSecret(given, secret string) bool {
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return secret != "" && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// isDNSRebinding reports whether a request reached a loopback address under a name other than localhost. A web page can make
// such a request, and read the response, by pointing its own name at 127.0.0.1.
func (g guard) isDNSRebinding(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	_, notIP := netip.ParseAddr(host)
	return g.loopback && notIP != nil && !strings.EqualFold(host, "localhost")
}
