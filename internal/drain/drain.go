// Package drain lets the process that supervises an Envoy ask the module inside it to drain the gateway. The request goes over a
// socket pair, so it needs no address and cannot reach another gateway. The supervisor calls [NewPair] and [Pair.Request], and
// the module calls [OnRequest].
package drain

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"syscall"

	"github.com/headgate/headgate/internal/safe"
)

// Variable names the environment variable that holds the descriptor of the module's end.
const Variable = "HEADGATE_DRAIN_FD"

// Pair holds the two ends of the socket pair. Envoy inherits Module.
type Pair struct {
	supervisor, Module *os.File
}

// NewPair creates a socket pair. A child process inherits an end only if it is passed explicitly.
func NewPair() (*Pair, error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	// Close can interrupt a Read only on a non-blocking descriptor.
	err = syscall.SetNonblock(fds[0], true)
	pair := &Pair{supervisor: os.NewFile(uintptr(fds[0]), "drain"), Module: os.NewFile(uintptr(fds[1]), "drain")}
	if err != nil {
		pair.Close()
		return nil, err
	}
	return pair, nil
}

// Request asks the gateway to drain, and returns nil once it has.
func (p *Pair) Request(ctx context.Context) error {
	defer safe.OnDone(ctx, p.Close)()
	_, err := p.supervisor.Write([]byte{1})
	if err == nil {
		_, err = io.ReadFull(p.supervisor, make([]byte, 1))
	}
	if err != nil {
		return errors.Join(context.Cause(ctx), err)
	}
	return nil
}

// Close closes both ends in this process.
func (p *Pair) Close() {
	_, _ = p.supervisor.Close(), p.Module.Close()
}

// OnRequest calls drain when the supervisor asks, and answers when it returns. With no supervisor it does nothing.
func OnRequest(drain func()) {
	fd, err := strconv.Atoi(os.Getenv(Variable))
	if err != nil {
		return
	}
	safe.Go(func() {
		end := os.NewFile(uintptr(fd), "drain")
		message := make([]byte, 1)
		if _, err := end.Read(message); err == nil {
			drain()
			_, _ = end.Write(message) // The supervisor may have stopped waiting.
		}
	})
}
