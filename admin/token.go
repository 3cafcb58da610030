package admin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Each admin address gets a generated token, which allows only reading. It is new at each start, so an old token is worthless to
// a process that later takes over the port.

const (
	tokenParameter = "token"
	// findTimeout bounds the connection with which [FindToken] learns where a name leads.
	findTimeout = 5 * time.Second
)

// Link is the URL that opens the console at a host:port. The token may be empty.
func Link(address, token string) string {
	link := url.URL{Scheme: "http", Host: Dialable(address), Path: OverviewPage}
	if token != "" {
		link.RawQuery = tokenParameter + "=" + url.QueryEscape(token)
	}
	return link.String()
}

// Dialable replaces a wildcard address, such as 0.0.0.0, with loopback.
func Dialable(address string) string {
	bound, _ := netip.ParseAddrPort(address) // a name stays as it is
	if bound.Addr().IsUnspecified() {
		return fmt.Sprint("127.0.0.1:", bound.Port())
	}
	return address
}

// TokenFile holds the generated token of the server that is bound to that IP address and port.
func TokenFile(address string) string { return privateFile(address, ".token") }

// LinkFile is a web page that leads a browser to that server's link. Unlike the link, its path may go into a log.
func LinkFile(address string) string { return privateFile(address, ".html") }

func privateFile(address, extension string) string {
	return filepath.Join(privateFolder(), strings.NewReplacer(":", "_", "[", "", "]", "").Replace(address)+extension)
}

func saveToken(address, token string) error {
	if err := makePrivate(privateFolder()); err != nil {
		return err
	}
	page := fmt.Sprintf("<!doctype html>\n<meta http-equiv=\"refresh\" content=\"0; url=%s\">\n<a href=\"%[1]s\">Open the Headgate console</a>\n", Link(address, token))
	return errors.Join(os.WriteFile(TokenFile(address), []byte(token+"\n"), 0o600), os.WriteFile(LinkFile(address), []byte(page), 0o600))
}

// removeToken ignores errors, because a leftover file grants no access.
func removeToken(address string) {
	_, _ = os.Remove(TokenFile(address)), os.Remove(LinkFile(address))
}

// FindToken returns the generated token of the server that this user runs on this host at a host:port, or "". Send the token
// only to the address that is returned with it: the name's other addresses may belong to another user.
func FindToken(ctx context.Context, address string) (resolved, token string) {
	conn, err := (&net.Dialer{Timeout: findTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return address, ""
	}
	defer conn.Close()
	if checkPrivate(privateFolder()) != nil {
		return address, ""
	}
	// A killed server leaves its file behind. The newest file belongs to the server that has the port now.
	var newest time.Time
	resolved = address
	for _, bound := range possibleBindAddresses(conn.LocalAddr().(*net.TCPAddr), conn.RemoteAddr().(*net.TCPAddr)) {
		info, statErr := os.Stat(TokenFile(bound))
		text, readErr := os.ReadFile(TokenFile(bound))
		if statErr == nil && readErr == nil && info.ModTime().After(newest) {
			newest = info.ModTime()
			resolved = conn.RemoteAddr().String()
			token = strings.TrimSpace(string(text))
		}
	}
	return resolved, token
}

// possibleBindAddresses lists the addresses that a server on this host may be bound to, given that it accepted that connection.
func possibleBindAddresses(local, remote *net.TCPAddr) []string {
	if !remote.IP.IsLoopback() && !remote.IP.Equal(local.IP) {
		return nil
	}
	binds := []string{remote.String(), fmt.Sprint("[::]:", remote.Port)}
	if remote.IP.To4() != nil {
		binds = append(binds, fmt.Sprint("0.0.0.0:", remote.Port))
	}
	return binds
}
