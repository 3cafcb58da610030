package controlstream

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"time"

	"github.com/headgate/headgate/internal/controlplaneconn"
	"github.com/headgate/headgate/internal/privatesocket"
	"github.com/headgate/headgate/internal/safe"
)

// Relay carries Envoy's ADS connection to a control plane. Envoy reads a bootstrap's certificate files only as it starts,
// so it dials the module in plaintext, and the module adds TLS with the certificate that is in use.
type Relay struct {
	streams  *Streams
	listener net.Listener
	file     io.Closer
}

// NewRelay listens where the bootstrap has Envoy dial.
func (s *Streams) NewRelay() (*Relay, error) {
	listener, file, err := privatesocket.ListenAt(int(s.join.GetAdsDescriptor()))
	if err != nil {
		return nil, fmt.Errorf("cannot make the socket for Envoy's ADS connection: %w; write the bootstrap on this host, under the gateway's limits", err)
	}
	return &Relay{streams: s, listener: listener, file: file}, nil
}

// Run returns when ctx ends.
func (r *Relay) Run(ctx context.Context) {
	var running safe.Group
	defer running.Wait()
	defer r.file.Close()
	safe.OnDone(ctx, func() { _ = r.listener.Close() })
	for {
		envoy, err := r.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // such as a temporary lack of file descriptors
			time.Sleep(minReconnectDelay)
		default:
			running.Go(func() { r.forward(ctx, envoy) })
		}
	}
}

// forward returns when either end closes or the certificate is replaced. Envoy then dials again.
func (r *Relay) forward(ctx context.Context, envoy net.Conn) {
	var copying safe.Group
	defer copying.Wait()
	defer envoy.Close()
	certificate := r.streams.certificate.Load()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer safe.OnDone(certificate.inUse, cancel)()
	controlPlane := r.dial(ctx, certificate)
	if controlPlane == nil {
		return
	}
	defer controlPlane.Close()
	copyBytes := func(to, from net.Conn) {
		defer cancel()
		_, _ = io.Copy(to, from) // Envoy reports how its stream ended.
	}
	copying.Go(func() { copyBytes(envoy, controlPlane) })
	copying.Go(func() { copyBytes(controlPlane, envoy) })
	<-ctx.Done()
}

// dial tries first the control planes whose control streams are up. It returns nil if none answers, which those streams log.
func (r *Relay) dial(ctx context.Context, c *certificate) net.Conn {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: controlplaneconn.ConnectTimeout}, Config: c.tls.Clone()}
	dialer.Config.NextProtos = []string{"h2"}
	up, down := r.streams.addresses()
	for _, addresses := range [][]string{up, down} {
		for _, i := range rand.Perm(len(addresses)) {
			conn, err := dialer.DialContext(ctx, "tcp", addresses[i])
			if err == nil {
				return conn
			}
		}
	}
	return nil
}
