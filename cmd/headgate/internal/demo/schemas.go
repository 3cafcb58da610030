package demo

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/headgate/headgate/internal/ports"
	"github.com/headgate/headgate/payload/avro"
)

// These names appear in headgate.yaml.tmpl too.
const shop, analyst, sales, salesSource = "shop", "analyst", "sales", "internal.sales.v1"

const (
	email    = "wile@acme.example"
	goodSale = `{"email":"` + email + `","card":"4111111111111111","cents":1250}`
	badSale  = `{"email":"` + email + `","card":"4111111111111111","cents":12.5}`
	// storedSale is goodSale after the schema's id: two strings and a number, each with a zigzag varint.
	storedSale = "\x22" + email + "\x204111111111111111\xc4\x13"
	prefixSize = 5
)

var recordError = regexp.MustCompile(`(record 0: \$\.cents[^"]*)"`)

func (s *environment) openRegistry() error {
	listener, err := net.Listen("tcp", ports.Loopback(0))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: srfake.NewRegistry().Handler(), ReadHeaderTimeout: stepTimeout}
	go func() { _ = server.Serve(listener) }() // It ends when it is closed.
	s.atClose(func() { _ = server.Close() })
	s.Registry = "http://" + listener.Addr().String()
	return nil
}

func encode(ctx context.Context, s *environment) error {
	client, err := s.clientAs(shop, s.Password)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.ProduceSync(ctx, &kgo.Record{Topic: sales, Value: []byte(goodSale)}).FirstErr(); err != nil {
		return err
	}
	s.show(shop+" sends", "%s", goodSale)
	inside, err := s.clusterClient(kgo.ConsumeTopics(salesSource))
	if err != nil {
		return err
	}
	stored, err := firstValue(ctx, inside)
	if err != nil {
		return err
	}
	if len(stored) < prefixSize || stored[0] != 0 || string(stored[prefixSize:]) != storedSale {
		return fmt.Errorf("the cluster has %q, want a schema's id and %q", stored, storedSale)
	}
	s.show("the cluster has", "schema %d, then %q", binary.BigEndian.Uint32(stored[1:]), stored[prefixSize:])

	s.show(shop+" sends", "%s", badSale)
	refusal := client.ProduceSync(ctx, &kgo.Record{Topic: sales, Value: []byte(badSale)}).FirstErr()
	if err := s.showRefusal("the response", refusal, kerr.InvalidRecord); err != nil {
		return err
	}
	// The answer says why too, but franz-go does not pass that on.
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if why := recordError.FindStringSubmatch(s.read(auditFile)); why != nil {
			s.show("the audit log says", "%s", why[1])
			return nil
		}
	}
	return errors.New("the audit log does not name the field")
}

func redact(ctx context.Context, s *environment) error {
	client, err := s.clientAs(analyst, s.Password, kgo.ConsumeTopics(sales))
	if err != nil {
		return err
	}
	read, err := firstValue(ctx, client)
	if err != nil {
		return err
	}
	s.show(analyst+" reads", "%s", read)
	hash := avro.NewHasher([]byte(s.Password)).Append(nil, []byte(email))
	return expect([]string{string(read)}, []string{fmt.Sprintf(`{"email":%q,"card":"****","cents":1250}`, hash)})
}

// firstValue closes the client.
func firstValue(ctx context.Context, client *kgo.Client) ([]byte, error) {
	defer client.Close()
	for {
		fetches := client.PollRecords(ctx, 1)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		if records := fetches.Records(); len(records) > 0 {
			return records[0].Value, nil
		}
	}
}
