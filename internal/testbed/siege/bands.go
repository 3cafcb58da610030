package siege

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

// Intruder is the subscription of the bad clients that have a right password.
const Intruder = "mallory"

const mebibyte = 1 << 20

// A Band is many bad clients of one kind. Each connects again as soon as it is done or closed.
type Band struct {
	Name           string
	Clients, Hosts int

	misbehave misbehaviour
}

// A misbehaviour uses one connection, and calls done each time that it has done what it came for.
type misbehaviour func(conn *testbed.Conn, done func()) error

// Bands has 5,000 slow or idle sockets. All sign in with PLAIN, which leaves the hashing to the gateway.
// The Intruder must be granted the topic, and the guessers go for the victim's username.
func Bands(topic, victim string) []Band {
	return []Band{
		{"churners", 16, 1, signedIn(churn(topic))},
		{"password guessers", 64, 8, guess(victim)},
		{"refused-topic loops", 32, 4, signedIn(loopOnRefusal)},
		{"oversized requests", 2, 1, signedIn(sendOversized(topic))},
		{"idle, not signed in", 1250, 5, idle},
		{"slow, not signed in", 1250, 5, trickle(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: string(make([]byte, 1000))})},
		{"idle, signed in", 1250, 5, signedIn(idle)},
		{"slow, signed in", 1250, 5, signedIn(trickle(oneRecordTo(topic)))},
	}
}

func signedIn(then misbehaviour) misbehaviour {
	return func(conn *testbed.Conn, done func()) error {
		if err := conn.Authenticate(testbed.As(testbed.Plain, Intruder), 1); err != nil {
			return err
		}
		return then(conn, done)
	}
}

// oneRecordTo has the last version that names topics.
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

// sendOversized passes the default limit of 100 MiB, as fast as loopback carries it.
func sendOversized(topic string) misbehaviour {
	const mebibytes = 101
	return func(conn *testbed.Conn, done func()) error {
		// At this version the records come last, after a length of four bytes.
		request := oneRecordTo(topic)
		request.Version, request.Topics[0].Partitions[0].Records = 8, []byte{}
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
				return fmt.Errorf("%w: error code %d", errWrongAnswer, code)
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

var errWrongAnswer = errors.New("the gateway gave a bad client the wrong answer")

// expect passes on the loss of a connection, which any bad client has to reckon with.
func expect(got, want error, done func()) error {
	if errors.Is(got, want) {
		done()
		return nil
	}
	if got == nil {
		return fmt.Errorf("%w: got no error, want %w", errWrongAnswer, want)
	}
	if _, answered := errors.AsType[*kerr.Error](got); answered {
		return fmt.Errorf("%w: got %w, want %v", errWrongAnswer, got, want) //nolint:errorlint // It can be nil.
	}
	return got
}
