package testbed

import (
	"net"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Host is a loopback address to connect from. To a gateway, each is another machine.
type Host string

// anywhere lets the kernel choose the source address.
const anywhere Host = ""

// Option makes a franz-go client connect from the host, without TLS.
func (h Host) Option() kgo.Opt { return kgo.Dialer(h.dialer().DialContext) }

func (h Host) dialer() *net.Dialer {
	dialer := &net.Dialer{Timeout: Timeout}
	if h != anywhere {
		dialer.LocalAddr = &net.TCPAddr{IP: net.ParseIP(string(h))}
	}
	return dialer
}
