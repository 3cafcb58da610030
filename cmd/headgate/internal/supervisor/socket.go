package supervisor

import (
	"errors"
	"net"
	"os"

	"github.com/headgate/headgate/internal/privatesocket"
)

// SocketPath is where an Envoy, and the module in it, find the [Socket] in their options.
var SocketPath = privatesocket.Path(socketFD)

// Socket is a private socket, which Envoy dials through a descriptor that it inherits.
type Socket struct {
	net.Listener
	file *os.File
}

// Listen makes a socket for one Envoy.
func Listen() (*Socket, error) {
	listener, file, err := privatesocket.Listen()
	if err != nil {
		return nil, err
	}
	return &Socket{Listener: listener, file: file}, nil
}

// Close stops listening.
func (s *Socket) Close() error {
	return errors.Join(s.Listener.Close(), s.file.Close())
}
