package hostile

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// A client is one connection of a load.
type client struct {
	scenario            *Scenario
	subscription, topic string
	stats               *Stats

	conn *testbed.Conn
}

// errLeft is returned by a load to close its connection.
var errLeft = errors.New("the client has left")

func (c client) runConnection(ctx context.Context, from testbed.Host, send func(*client) error) (err error) {
	c.conn, err = from.Dial(c.scenario.Leader, nil)
	if err != nil {
		return err
	}
	defer c.conn.Close()
	forget := context.AfterFunc(ctx, func() { _ = c.conn.Close() })
	defer forget()
	// A close then resets the connection, and the kernel keeps nothing that was unsent or unread.
	if err := errors.Join(c.socket().SetLinger(0), c.conn.SetDeadline(time.Time{})); err != nil {
		return err
	}
	if err := c.conn.Authenticate(testbed.As(testbed.Plain, c.subscription), 1); err != nil {
		return err
	}
	c.stats.Authenticated.Add(1)
	if err := send(&c); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func (c *client) socket() *net.TCPConn {
	socket, _ := c.conn.Conn.(*net.TCPConn) // There is no TLS.
	return socket
}

// next returns a number that no other request of the load gets. The first is 0.
func (c *client) next() int64 { return c.stats.serial.Add(1) - 1 }

// newName returns a name for a consumer group or a transaction that no other request has.
func (c *client) newName() string { return fmt.Sprint(c.topic, "-", c.next()) }

// write sends a request, or a part of one.
func (c *client) write(parts ...[]byte) error {
	c.stats.Sent.Add(1)
	_, err := new(net.Buffers(parts)).WriteTo(c.socket())
	return err
}

// ask counts the response in the statistics, and fails only if there is no response.
func (c *client) ask(request kmsg.Request) error {
	if err := c.write(c.conn.Frame(request)); err != nil {
		return err
	}
	response, err := testbed.Receive[kmsg.Response](c.conn, request)
	if err != nil {
		return err
	}
	c.stats.Answered.Add(1)
	c.stats.record(response)
	return nil
}

// repeat sends one request after another, and ignores throttle times.
func (c *client) repeat(request func() kmsg.Request) (err error) {
	for err == nil {
		err = c.ask(request())
	}
	return err
}

// flood repeats one request. It decodes only the first response, to leave the CPU to the programs under test.
func (c *client) flood(request kmsg.Request) error {
	if err := c.ask(request); err != nil {
		return err
	}
	for frame := c.conn.Frame(request); ; c.stats.Answered.Add(1) {
		if err := c.write(frame); err != nil {
			return err
		}
		if _, err := c.conn.Discard(); err != nil {
			return err
		}
	}
}

// awaitClose returns when the gateway ends the connection, after which the client reconnects.
func (c *client) awaitClose() (err error) {
	for err == nil {
		_, err = c.conn.Discard()
	}
	return err
}
