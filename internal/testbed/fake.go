package testbed

import (
	"net"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kfake"
)

// BrokerHost is the loopback address of every broker. Nothing else uses it, so it can be searched for.
const BrokerHost = "127.0.77.1"

// Fake is an in-process Kafka cluster whose sockets can be watched and stalled. Its brokers are numbered from 0.
type Fake struct {
	*kfake.Cluster

	t       T
	host    string
	options []kfake.Opt

	accepted, closed, received, sent atomic.Int64
	reading                          sync.RWMutex
}

// StartFake starts a cluster on BrokerHost.
func StartFake(t T, brokers int, options ...kfake.Opt) *Fake {
	t.Helper()
	return StartFakeOn(t, BrokerHost, brokers, options...)
}

// StartFakeOn starts a cluster whose brokers advertise host, which is a loopback address or a name for one.
func StartFakeOn(t T, host string, brokers int, options ...kfake.Opt) *Fake {
	t.Helper()
	ports := make([]int, brokers)
	for i := range ports {
		ports[i] = FreePorts(t, 1)
	}
	f := &Fake{t: t, host: host}
	f.options = append([]kfake.Opt{kfake.Ports(ports...), kfake.ListenFn(f.listen)}, options...)
	f.Start()
	t.Cleanup(func() { f.Close() })
	return f
}

// Start brings a closed cluster back on the same ports. It has lost its records, and its topics have new ids.
func (f *Fake) Start() {
	f.t.Helper()
	cluster, err := kfake.NewCluster(f.options...)
	Must(f.t, err)
	f.Cluster = cluster
}

// AddBroker adds a broker to the running cluster.
func (f *Fake) AddBroker(id int32) {
	f.t.Helper()
	_, _, err := f.AddNode(id, FreePorts(f.t, 1))
	Must(f.t, err)
}

// Settings returns the cluster's settings for a gateway's configuration.
func (f *Fake) Settings() Object { return Object{"bootstrap": f.ListenAddrs()} }

// Accepted counts the connections that the brokers have accepted.
func (f *Fake) Accepted() int { return int(f.accepted.Load()) }

// Open counts the connections that the brokers still have open.
func (f *Fake) Open() int { return f.Accepted() - int(f.closed.Load()) }

// Received counts the bytes that the brokers have read.
func (f *Fake) Received() int { return int(f.received.Load()) }

// Sent counts the bytes that the brokers have written.
func (f *Fake) Sent() int { return int(f.sent.Load()) }

// StopReading keeps the brokers from reading their sockets until resume is called or the test ends.
func (f *Fake) StopReading() (resume func()) {
	f.reading.Lock()
	resume = sync.OnceFunc(f.reading.Unlock)
	f.t.Cleanup(resume)
	return resume
}

func (f *Fake) listen(network, address string) (net.Listener, error) {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	advertised := hostPort(net.JoinHostPort(f.host, port))
	listener, err := net.Listen(network, advertised.String())
	if err != nil {
		return nil, err
	}
	return &fakeListener{Listener: listener, fake: f, advertised: advertised}, nil
}

// hostPort is an address that keeps its host name, since kfake advertises what its listener's address prints.
type hostPort string

func (hostPort) Network() string  { return "tcp" }
func (a hostPort) String() string { return string(a) }

type fakeListener struct {
	net.Listener

	fake       *Fake
	advertised hostPort
}

func (l *fakeListener) Addr() net.Addr { return l.advertised }

func (l *fakeListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.fake.accepted.Add(1)
	return &fakeConn{Conn: conn, fake: l.fake}, nil
}

type fakeConn struct {
	net.Conn

	fake    *Fake
	closing sync.Once
}

func (c *fakeConn) Close() error {
	c.closing.Do(func() { c.fake.closed.Add(1) })
	return c.Conn.Close()
}

func (c *fakeConn) Read(p []byte) (int, error) {
	c.fake.reading.RLock()
	c.fake.reading.RUnlock() //nolint:staticcheck // The lock is a gate to pass, and guards no data.
	n, err := c.Conn.Read(p)
	c.fake.received.Add(int64(n))
	return n, err
}

func (c *fakeConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.fake.sent.Add(int64(n))
	return n, err
}

func brokerAddress(port int) string { return net.JoinHostPort(BrokerHost, strconv.Itoa(port)) }
