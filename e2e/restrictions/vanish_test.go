package restrictions

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sys/unix"

	"github.com/headgate/headgate/internal/testbed"
)

// The golden files of xds hold the timeout's real length. Without it, Linux resends an answer for a quarter of an hour.
func TestAClientThatVanishesWithAnAnswerOnItsWayLosesItsSlot(t *testing.T) {
	t.Parallel()
	const timeout = 2 * time.Second
	s := planScenario(t, closingAfter(forever))
	s.gateway = testbed.RunEdited(t, s.config, func(listener testbed.Object) {
		testbed.Dig[testbed.Object](t, listener, "socket_options", 0)["int_value"] = timeout.Milliseconds()
	})
	// Both go straight to the gateway, since nginx would acknowledge for them.
	quiet := home.Connect(t, s.back.Broker(0), nil)
	vanishing := home.Connect(t, s.back.Broker(0), nil)
	testbed.Must(t, quiet.Authenticate(acme, 1))
	testbed.Must(t, vanishing.Authenticate(globex, 1))

	// The request's own acknowledgement comes first, or the client would go on resending it.
	resume := s.cluster.StopReading()
	testbed.Must(t, vanishing.Send(testbed.MetadataRequest(version)))
	time.Sleep(time.Second)
	dropAllPackets(t, vanishing.Conn.(*net.TCPConn))
	resume()
	start := time.Now()

	testbed.Eventually(t, func() error {
		if open := s.metric(t, "connections", globex.Username); open > 0 {
			return fmt.Errorf("the subscription has %d connections", open)
		}
		return nil
	})
	t.Logf("the slot was free after %v", time.Since(start))
	testbed.MustAsk[*kmsg.MetadataResponse](t, quiet, testbed.MetadataRequest(version))
}

// dropAllPackets has the kernel drop what comes for one socket before TCP sees it, as if its host had lost power.
func dropAllPackets(t *testing.T, conn *net.TCPConn) {
	t.Helper()
	testbed.Must(t, conn.SetKeepAlive(false))
	raw, err := conn.SyscallConn()
	testbed.Must(t, err)
	keepNothing := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}}
	testbed.Must(t, raw.Control(func(fd uintptr) {
		err = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &keepNothing)
	}))
	testbed.Must(t, err)
}
