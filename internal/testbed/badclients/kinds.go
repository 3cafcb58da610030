package badclients

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// Subscription is the subscription of the bad clients that have a correct password.
const Subscription = "mallory"

const mebibyte = 1 << 20

// A Kind describes many bad clients that behave alike. Each reconnects as soon as it finishes or is closed.
type Kind struct {
	Name           string
	Clients, Hosts int

	misbehave misbehaviour
}

// A misbehaviour uses one connection, and calls done each time that it completes its action.
type misbehaviour func(conn *testbed.Conn, done func()) error

// Kinds returns every kind, with 5,000 slow or idle sockets in all.
// Those that authenticate use PLAIN, which leaves the hashing to the gateway.
// [Subscription] must be granted the topic. The password guessers try the victim's username.
func Kinds(topic, victim string) []Kind {
	return []Kind{
		{"churners", 16, 1, authenticated(churn(topic))},
		{"password guessers", 64, 8, guess(victim)},
		{"refused-topic loops", 32, 4, authenticated(loopOnRefusal)},
		{"oversized requests", 2, 1, authenticated(sendOversized(topic))},
		{"idle, unauthenticated", 1250, 5, idle},
		{"slow, unauthenticated", 1250, 5, trickle(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: string(make([]byte, 1000))})},
		{"idle, authenticated", 1250, 5, authenticated(idle)},
		{"slow, authenticated", 1250, 5, authenticated(trickle(oneRecordTo(topic)))},
	}
}

func authenticated(then misbehaviour) misbehaviour {
	return func(conn *testbed.Conn, done func()) error {
		if err := conn.Authenticate(testbed.As(testbed.Plain, Subscription), 1); err != nil {
			return err
		}
		return then(conn, done)
	}
}

// oneRecordTo uses the last version of Produce that identifies topics by name.
func oneRecordTo(topic string) *kmsg.ProduceRequest {
	return testbed.ProduceRequest(12, testbed.Topic{Name: topic}, 0, testbed.Batch(make([]byte, 100)))
}

func churn(topic string) misbehaviour {
	return func(conn *testbed.Conn, done func()) error {
		return expect(conn.Produce(oneRecordTo(topic)), nil, done)
	}
}

func guess(username string) misbehaviour {
	return func(conn *testbed.Conn, done func()) error {
		err := conn.Authenticate(testbed.Credential{Mechanism: testbed.Plain, Username: username, Password: "a guess"}, 1)
		return expect(err, kerr.SaslAuthenticationFailed, done)
	}
}

func loopOnRefusal(conn *testbed.Conn, done func()) (err error) {
	for request := oneRecordTo("payroll"); err == nil; {
		err = expect(conn.Produce(request), kerr.TopicAuthorizationFailed, done)
	}
	return err
}

// sendOversized exceeds the default limit of 100 MiB, as fast as loopback carries it.
func sendOversized(topic string) misbehaviour {
	const mebibytes = 101
	return func(conn *testbed.Conn, done func()) error {
		// At this version the records come last, after a length of four bytes.
		request := oneRecordTo(topic)
		request.Version = 8
		request.Topics[0].Partitions[0].Records = []byte{}
		filler := make([]byte, mebibyte)
		for {
			head := conn.Frame(request)
			binary.BigEndian.PutUint32(head, uint32(len(head)-4+mebibytes*mebibyte))
			binary.BigEndian.PutUint32(head[len(head)-4:], mebibytes*mebibyte)
			frame := net.Buffers{head}
			for range mebibytes {
				frame = append(frame, filler)
			}
			if _, err := frame.WriteTo(conn); err != nil {
				return err
			}
			response, err := testbed.Receive[*kmsg.ProduceResponse](conn, request)
			if err != nil {
				return err
			}
			// One that is repeated often enough is told RECORD_LIST_TOO_LARGE.
			if code := response.Topics[0].Partitions[0].ErrorCode; code != kerr.MessageTooLarge.Code && code != kerr.RecordListTooLarge.Code {
				return fmt.Errorf("%w: error code %d", errWrongResponse, code)
			}
			done()
		}
	}
}

func idle(conn *testbed.Conn, done func()) error {
	done()
	_, err := io.Copy(io.Discard, conn)
	return err
}

// trickle sends a byte a second.
func trickle(request kmsg.Request) misbehaviour {
	return func(conn *testbed.Conn, done func()) error {
		done()
		for _, b := range conn.Frame(request) {
			if _, err := conn.Write([]byte{b}); err != nil {
				return err
			}
			if err := conn.SetReadDeadline(time.Now().Add(time.Second)); err != nil {
				return err
			}
			if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
				return err
			}
		}
		return nil
	}
}

var errWrongResponse = errors.New("the gateway gave a bad client the wrong response")

// expect returns errWrongResponse for an unexpected Kafka error. It returns a lost connection's error as it is, since that is allowed.
func expect(got, want error, done func()) error {
	if errors.Is(got, want) {
		done()
		return nil
	}
	if got == nil {
		return fmt.Errorf("%w: got no error, want %w", errWrongResponse, want)
	}
	if _, answered := errors.AsType[*kerr.Error](got); answered {
		return fmt.Errorf("%w: got %w, want %v", errWrongResponse, got, want) //nolint:errorlint // It can be nil.
	}
	return got
}
