package testbed

import (
	"bytes"
	"io"
	"slices"
	"sync"
)

// Tap is a proxy between clients and a server. It terminates TLS on both sides and records every byte that goes to a client.
type Tap struct {
	t         T
	authority *Authority

	mu      sync.Mutex
	streams []*bytes.Buffer
}

// NewTap returns a tap that has a certificate from the authority, and that trusts it for the servers.
func NewTap(t T, authority *Authority) *Tap {
	return &Tap{t: t, authority: authority}
}

// ForwardPorts passes each port of front on to the same port of back.
func (tap *Tap) ForwardPorts(front, back Ports) {
	tap.t.Helper()
	for i, address := range front.all() {
		tap.Forward(address, back.all()[i])
	}
}

// Forward passes connections to front, a loopback address, on to back.
func (tap *Tap) Forward(front, back string) {
	tap.t.Helper()
	Intercept(tap.t, front, back, tap.authority.TLS("127.0.0.1"), tap.newStream)
}

// Find returns the first occurrence of needle in what clients were sent, with the bytes around it, or nil.
func (tap *Tap) Find(needle []byte) []byte {
	const around = 48
	tap.mu.Lock()
	defer tap.mu.Unlock()
	for _, stream := range tap.streams {
		sent := stream.Bytes()
		if at := bytes.Index(sent, needle); at >= 0 {
			return slices.Clone(sent[max(0, at-around):min(len(sent), at+len(needle)+around)])
		}
	}
	return nil
}

// MaxCount returns the most times that any one connection was sent needle.
func (tap *Tap) MaxCount(needle []byte) (most int) {
	tap.mu.Lock()
	defer tap.mu.Unlock()
	for _, stream := range tap.streams {
		most = max(most, bytes.Count(stream.Bytes(), needle))
	}
	return most
}

// Size counts the recorded bytes.
func (tap *Tap) Size() int {
	tap.mu.Lock()
	defer tap.mu.Unlock()
	size := 0
	for _, stream := range tap.streams {
		size += stream.Len()
	}
	return size
}

// newStream keeps one connection's bytes together, so that a needle is found across reads.
func (tap *Tap) newStream() io.Writer {
	tap.mu.Lock()
	defer tap.mu.Unlock()
	stream := &bytes.Buffer{}
	tap.streams = append(tap.streams, stream)
	return lockedWriter{&tap.mu, stream}
}

type lockedWriter struct {
	mu *sync.Mutex
	to io.Writer
}

func (w lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(p)
}
