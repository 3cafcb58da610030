//go:build e2e

package soak

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

// secrets lists what no client may ever be sent, by what it is.
func (r *rig) secrets() map[string]string {
	secrets := map[string]string{
		"a source topic's name, or its subject": sourcePrefix,
		"an internal topic's name":              "__consumer_offsets",
	}
	for _, library := range libraries {
		secrets["a real id of "+library.name] = realID(library.name, "")
	}
	for i := range int32(len(zones)) {
		host, _, _ := net.SplitHostPort(r.cluster.Address(i+1, testbed.Plaintext))
		secrets[fmt.Sprint("the address of broker ", i+1)] = host
	}
	for topic, source := range r.sources {
		secrets["the source id of "+topic] = string(source.ID[:])
		secrets["the source id of "+topic+", as text"] = idText(source)
	}
	return secrets
}

// realID is what Kafka calls a subscription's consumer group or transactional id.
func realID(subscription, id string) string { return "hg." + subscription + "." + id }

// idText is how Kafka writes a topic id in an error message.
func idText(topic testbed.Topic) string { return base64.RawURLEncoding.EncodeToString(topic.ID[:]) }

// A secretScanner searches streams for secrets as they pass. Between writes, it keeps only a stream's last bytes, as many as the longest secret has.
type secretScanner struct {
	secrets  map[string]string
	longest  int
	searched atomic.Int64
	// found has the first occurrence of each secret, with the bytes around it.
	found sync.Map
}

func newSecretScanner(secrets map[string]string) *secretScanner {
	s := &secretScanner{secrets: secrets}
	for _, secret := range secrets {
		s.longest = max(s.longest, len(secret))
	}
	return s
}

func (s *secretScanner) newStream() io.Writer { return &stream{secretScanner: s} }

// watch searches all that is read from a connection.
func (s *secretScanner) watch(conn net.Conn) net.Conn {
	return watchedConn{conn, io.TeeReader(conn, s.newStream())}
}

func (s *secretScanner) leaks() (err error) {
	for what, excerpt := range s.found.Range {
		err = errors.Join(err, fmt.Errorf("a client was sent %s: %q", what, excerpt))
	}
	if s.searched.Load() == 0 {
		return errors.New("no bytes passed the secret scanner")
	}
	return err
}

type stream struct {
	*secretScanner

	tail []byte
}

func (s *stream) Write(p []byte) (int, error) {
	const around = 48
	window := slices.Concat(s.tail, p)
	for what, secret := range s.secrets {
		if at := bytes.Index(window, []byte(secret)); at >= 0 {
			s.found.LoadOrStore(what, string(window[max(0, at-around):min(len(window), at+len(secret)+around)]))
		}
	}
	s.tail = append(s.tail[:0], window[max(0, len(window)-s.longest):]...)
	s.searched.Add(int64(len(p)))
	return len(p), nil
}

type watchedConn struct {
	net.Conn

	tee io.Reader
}

func (c watchedConn) Read(p []byte) (int, error) { return c.tee.Read(p) }

func (r *rig) showTheScannerFindsSecrets(t *testing.T) {
	// No request makes a broker print topic ids at will, so they go into a record.
	ids := &kgo.Record{Topic: source(sink)}
	for _, source := range r.sources {
		ids.Value = append(ids.Value, idText(source)...)
	}
	testbed.Must(t, r.cluster.Client(t, kgo.ProducerBatchCompression(kgo.NoCompression())).ProduceSync(testbed.Context(t), ids).FirstErr())

	s := newSecretScanner(r.secrets())
	for i := range int32(len(zones)) {
		conn := testbed.Connect(t, r.cluster.Address(i+1, testbed.Plaintext), nil)
		conn.Conn = s.watch(conn.Conn)
		for _, request := range []kmsg.Request{
			testbed.MetadataRequest(12), testbed.FetchRequest(12, r.sources[sink], 0, ids.Offset), &kmsg.ListGroupsRequest{},
		} {
			testbed.MustAsk[kmsg.Response](t, conn, request)
		}
	}
	for what := range s.secrets {
		if _, found := s.found.Load(what); !found {
			t.Errorf("the search missed %s", what)
		}
	}
}
