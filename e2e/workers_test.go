package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

// socketsByWorker counts the client sockets to those addresses that each of Envoy's event loops watches. A worker has one loop.
func socketsByWorker(t *testing.T, pid int, conns []*testbed.Conn) (counts []int) {
	t.Helper()
	table, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/tcp", pid))
	testbed.Must(t, err)
	var inodes []string
	for line := range strings.Lines(string(table)) {
		const remoteAddress, inode = 2, 9
		fields := strings.Fields(line)
		if slices.ContainsFunc(conns, func(c *testbed.Conn) bool {
			return strings.HasSuffix(fields[remoteAddress], fmt.Sprintf(":%04X", c.LocalAddr().(*net.TCPAddr).Port))
		}) {
			number, err := strconv.Atoi(fields[inode])
			testbed.Must(t, err)
			inodes = append(inodes, fmt.Sprintf("%x", number))
		}
	}
	watched := regexp.MustCompile(`(?m)^tfd:.* ino:(` + strings.Join(inodes, "|") + `) `)
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	testbed.Must(t, err)
	for _, descriptor := range descriptors {
		info, _ := os.ReadFile(descriptor) // one that has closed meanwhile is no event loop
		if count := len(watched.FindAll(info, -1)); count > 0 {
			counts = append(counts, count)
		}
	}
	return counts
}

func TestOneClientOfSeveralBrokersUsesSeveralWorkers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		edit func(listener testbed.Object)
		want []int
	}{
		"as rendered":                  {func(testbed.Object) {}, []int{2, 2}},
		"without the balancing filter": {func(listener testbed.Object) { delete(listener, "listener_filters") }, []int{4}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const brokers = 4
			ports := testbed.NewPorts(t)
			gateway := testbed.RunEdited(t, publish(startCluster(t, brokers).Settings(), ports.Listener()), c.edit)
			var conns []*testbed.Conn
			for broker := range int32(brokers) {
				conn := testbed.Connect(t, ports.Broker(broker), nil)
				testbed.Must(t, conn.Authenticate(acme, 1))
				conns = append(conns, conn)
			}
			for partition := range int32(partitions) {
				testbed.Must(t, produce(conns[partition], partition, []byte("only its leader takes this")))
			}
			if got := socketsByWorker(t, gateway.PID(), conns); !slices.Equal(got, c.want) {
				t.Errorf("the workers have %v of the connections, want %v", got, c.want)
			}
		})
	}
}
