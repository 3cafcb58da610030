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
	scene               *Scene
	subscription, topic string
	tally               *Tally

	conn *testbed.Conn
}

// errLeft ends a connection from the client's side.
var errLeft = errors.New("the client has left")

func (c client) visit(ctx context.Context, from testbed.Host, send func(*client) error) (err error) {
	c.conn, err = from.Dial(c.scene.Leader, nil)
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
	c.tally.Authenticated.Add(1)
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
func (c *client) next() int64 { return c.tally.serial.Add(1) - 1 }

// newName returns a name for a consumer group or a transaction that no other request has.
func (c *client) newName() string { return fmt.Sprint(c.topic, "-", c.next()) }

// write sends a request, or a part of one.
func (c *client) write(parts ...[]byte) error {
	c.tally.Sent.Add(1)
	_, err := new(net.Buffers(parts)).WriteTo(c.socket())
	return err
}

// ask tallies the answer, and fails only if there is none.
func (c *client) ask(request kmsg.Request) error {
	if err := c.write(c.conn.Frame(request)); err != nil {
		return err
	}
	response, err := testbed.Receive[kmsg.Response](c.conn, request)
	if err != nil {
		return err
	}
	c.tally.Answered.Add(1)
	c.tally.record(response)
	return nil
}

// repeat asks one request after another, and heeds no throttle time.
func (c *client) repeat(request func() kmsg.Request) (err error) {
	for err == nil {
		err = c.ask(request())
	}
	return err
}

// flood decodes only the first answer, to leave the machine to the programs under test.
func (c *client) flood(request kmsg.Request) error {
	if err := c.ask(request); err != nil {
		return err
	}
	for frame := c.conn.Frame(request); ; c.tally.Answered.Add(1) {
		if err := c.write(frame); err != nil {
			return err
		}
		if _, err := c.conn.Discard(); err != nil {
			return err
		}
	}
}

// awaitClose returns when the gateway ends the connection, so that the client comes again.
func (c *client) awaitClose() (err error) {
	for err == nil {
		_, err = c.conn.Discard()
	}
	return err
}
