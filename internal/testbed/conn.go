package testbed

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Conn is one Kafka connection that sends exactly what it is told to, at the version that the request has.
type Conn struct {
	net.Conn

	sent, answered int32
	frame          []byte
}

// Dial connects, with TLS unless config is nil. The connection's deadline is [Timeout] from now.
func Dial(address string, config *tls.Config) (*Conn, error) { return anywhere.Dial(address, config) }

// Dial connects from the host.
func (h Host) Dial(address string, config *tls.Config) (*Conn, error) {
	dialer := h.dialer()
	dial := dialer.DialContext
	if config != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext
	}
	conn, err := dial(context.Background(), "tcp", address)
	if err != nil {
		return nil, err
	}
	return &Conn{Conn: conn}, conn.SetDeadline(time.Now().Add(Timeout))
}

// Reset closes the connection with a TCP reset.
func (c *Conn) Reset() {
	socket := c.Conn
	if secure, isTLS := socket.(*tls.Conn); isTLS {
		socket = secure.NetConn()
	}
	// Both fail only for a socket that is closed already.
	_ = socket.(*net.TCPConn).SetLinger(0)
	_ = socket.Close()
}

// DialAs connects without TLS, and authenticates with PLAIN and the user's correct password.
func DialAs(address, username string) (*Conn, error) {
	conn, err := Dial(address, nil)
	if err != nil {
		return nil, err
	}
	if err := conn.Authenticate(As(Plain, username), 1); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// Connect is Dial for a connection that has to succeed and lasts as long as the test.
func Connect(t T, address string, config *tls.Config) *Conn {
	t.Helper()
	return anywhere.Connect(t, address, config)
}

// Connect connects from the host.
func (h Host) Connect(t T, address string, config *tls.Config) *Conn {
	t.Helper()
	conn, err := h.Dial(address, config)
	Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// Frame returns the next request as it goes on the wire, for the caller to write. It is valid until the next call.
func (c *Conn) Frame(request kmsg.Request) []byte {
	c.sent++
	c.frame = kmsg.NewRequestFormatter(kmsg.FormatterClientID("testbed")).AppendRequest(c.frame[:0], request, c.sent)
	return c.frame
}

// Send writes a request that will be answered.
func (c *Conn) Send(request kmsg.Request) error {
	_, err := c.Write(c.Frame(request))
	return err
}

// Receive reads the response to the oldest unanswered request, which has the same kind and version as request.
func Receive[R kmsg.Response](c *Conn, request kmsg.Request) (R, error) {
	var none R
	frame, err := c.readFrame()
	if err != nil {
		return none, err
	}
	c.answered++
	reader := kbin.Reader{Src: frame}
	if id := reader.Int32(); id != c.answered {
		return none, fmt.Errorf("got the response to request %d, want that to %d", id, c.answered)
	}
	if request.IsFlexible() && request.Key() != kmsg.ApiVersions.Int16() {
		kmsg.SkipTags(&reader)
	}
	response, ok := request.ResponseKind().(R)
	if !ok {
		return none, fmt.Errorf("a %T is not answered by a %T", request, none)
	}
	return response, response.ReadFrom(reader.Src)
}

// Ask sends a request and reads its answer.
func Ask[R kmsg.Response](c *Conn, request kmsg.Request) (R, error) {
	if err := c.Send(request); err != nil {
		var none R
		return none, err
	}
	return Receive[R](c, request)
}

// MustAsk is Ask for a request that has to be answered, with whatever error code.
func MustAsk[R kmsg.Response](t T, c *Conn, request kmsg.Request) R {
	t.Helper()
	response, err := Ask[R](c, request)
	if err != nil {
		t.Fatalf("%s v%d: %v", kmsg.NameForKey(request.Key()), request.GetVersion(), err)
	}
	return response
}

// Produce sends a request for one partition, and returns the error that is given for it.
func (c *Conn) Produce(request *kmsg.ProduceRequest) error {
	response, err := Ask[*kmsg.ProduceResponse](c, request)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
}

// Authenticate runs SASL in the way that the handshake's version sets: 0 for bare tokens, 1 for SaslAuthenticate.
func (c *Conn) Authenticate(credential Credential, handshakeVersion int16) error {
	if handshakeVersion == 0 {
		return c.runSASL(credential, 0, c.exchangeBare)
	}
	return c.AuthenticateAt(credential, 1)
}

// AuthenticateAt authenticates with the given version of SaslAuthenticate.
func (c *Conn) AuthenticateAt(credential Credential, version int16) error {
	return c.runSASL(credential, 1, func(token []byte) ([]byte, error) {
		response, err := Ask[*kmsg.SASLAuthenticateResponse](c, &kmsg.SASLAuthenticateRequest{Version: version, SASLAuthBytes: token})
		if err != nil {
			return nil, err
		}
		return response.SASLAuthBytes, kerr.ErrorForCode(response.ErrorCode)
	})
}

func (c *Conn) runSASL(credential Credential, handshakeVersion int16, exchange func([]byte) ([]byte, error)) error {
	handshake, err := Ask[*kmsg.SASLHandshakeResponse](c, &kmsg.SASLHandshakeRequest{Version: handshakeVersion, Mechanism: credential.Mechanism})
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(handshake.ErrorCode); err != nil {
		return err
	}
	session, token, err := credential.mechanism().Authenticate(context.Background(), c.RemoteAddr().String())
	for done := false; err == nil && !done; {
		token, err = exchange(token)
		if err == nil {
			done, token, err = session.Challenge(token)
		}
	}
	return err
}

func (c *Conn) exchangeBare(token []byte) ([]byte, error) {
	if _, err := c.Write(kbin.AppendBytes(nil, token)); err != nil {
		return nil, err
	}
	return c.readFrame()
}

func (c *Conn) readFrame() ([]byte, error) {
	size, err := c.readSize()
	if err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	_, err = io.ReadFull(c, frame)
	return frame, err
}

// Discard reads the next response without keeping it, and returns its size.
func (c *Conn) Discard() (int64, error) {
	size, err := c.readSize()
	if err != nil {
		return 0, err
	}
	c.answered++
	return io.CopyN(io.Discard, c, size)
}

func (c *Conn) readSize() (int64, error) {
	var size [4]byte
	_, err := io.ReadFull(c, size[:])
	return int64(binary.BigEndian.Uint32(size[:])), err
}

// CloseWrite ends the client's half of the connection.
func (c *Conn) CloseWrite() error { return closeWrite(c.Conn) }

// AwaitClose returns what the peer still sends before it closes or resets the connection.
func (c *Conn) AwaitClose(t T) []byte {
	t.Helper()
	_ = c.SetReadDeadline(time.Now().Add(Timeout)) // It fails only if the connection is closed already.
	rest, err := io.ReadAll(c)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the connection is still open")
	}
	return rest
}

func closeWrite(conn net.Conn) error {
	half, ok := conn.(interface{ CloseWrite() error })
	if !ok {
		return fmt.Errorf("a %T cannot be half closed", conn)
	}
	return half.CloseWrite()
}
