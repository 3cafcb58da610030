package ledger

import (
	"bytes"
	"context"
	"crypto/tls"
	"net"
	"strconv"
	"sync"
)

// Bounds on one message. The largest exchange is a fraction of each.
const (
	maxLine     = 4 << 10
	maxElements = 256
	maxBytes    = 4 << 20
)

// validatingConn lets through only well-formed responses, and no more of them than there were requests. The client library
// allocates whatever length a response claims, and panics on its own goroutines. Either would crash Envoy.
type validatingConn struct {
	net.Conn

	mutex               sync.Mutex
	requests, responses framer
}

func dialValidating(ctx context.Context, address string, dialer *net.Dialer, config *tls.Config) (net.Conn, error) {
	dial := dialer.DialContext
	if config != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext
	}
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &validatingConn{Conn: conn}, nil
}

func (g *validatingConn) Write(p []byte) (int, error) {
	g.countRequests(p)
	return g.Conn.Write(p)
}

func (g *validatingConn) countRequests(p []byte) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.requests.scan(p)
}

func (g *validatingConn) Read(p []byte) (int, error) {
	n, err := g.Conn.Read(p)
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.responses.scan(p[:n])
	if g.responses.malformed || g.responses.messages > g.requests.messages {
		return 0, errMalformed
	}
	return n, err
}

// framer follows a stream of RESP2, and counts the messages that have begun.
type framer struct {
	messages  int
	malformed bool

	line []byte
	// skip is what remains of a bulk string, and pendingValues counts the values that the message still lacks.
	skip, pendingValues int
	elements, bytes     int
}

func (f *framer) scan(p []byte) {
	for len(p) > 0 && !f.malformed {
		if skipped := min(f.skip, len(p)); skipped > 0 {
			f.skip, p = f.skip-skipped, p[skipped:]
			continue
		}
		if f.pendingValues == 0 {
			f.messages++
			f.pendingValues = 1
			f.elements, f.bytes = 0, 0
		}
		part, rest, ended := bytes.Cut(p, []byte{'\n'})
		f.line = append(f.line, part...)
		p = rest
		f.malformed = len(f.line) == 0 || len(f.line) > maxLine || bytes.IndexByte([]byte("+-:$*"), f.line[0]) < 0
		if ended && !f.malformed {
			f.malformed = !f.endLine()
		}
	}
}

func (f *framer) endLine() (valid bool) {
	kind := f.line[0]
	text, valid := bytes.CutSuffix(f.line[1:], []byte{'\r'})
	f.line = f.line[:0]
	f.pendingValues--
	if kind != '$' && kind != '*' || string(text) == "-1" {
		return valid
	}
	length, err := strconv.ParseUint(string(text), 10, 30)
	if kind == '$' {
		f.skip = int(length) + len("\r\n")
		f.bytes += int(length)
	} else {
		f.pendingValues += int(length)
		f.elements += int(length)
	}
	return valid && err == nil && f.elements <= maxElements && f.bytes <= maxBytes
}
