package demo

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// limits are the demo's restrictions, set low so that the tour is short.
type limits struct {
	MessagesPerSecond, MaxSizeBytes, MaxRetries int
	CloseDelay                                  time.Duration
}

var demoLimits = limits{MessagesPerSecond: 100, MaxSizeBytes: 64 << 10, MaxRetries: 2, CloseDelay: time.Second}

func overQuota(ctx context.Context, s *environment) error {
	const batches, perBatch = 20, 10
	client, err := s.clientAs(rookie, s.Password)
	if err != nil {
		return err
	}
	defer client.Close()
	began := time.Now()
	for range batches {
		batch := make([]*kgo.Record, perBatch)
		for i := range batch {
			batch[i] = &kgo.Record{Topic: clicks, Value: []byte("click")}
		}
		if err := client.ProduceSync(ctx, batch...).FirstErr(); err != nil {
			return err
		}
	}
	took := time.Since(began)
	s.show("the quota", "%d messages a second", s.Limits.MessagesPerSecond)
	s.show(fmt.Sprint(batches*perBatch, " messages at full speed"), "all written, in %.1f s", took.Seconds())
	// An idle quota allows a burst of a quarter of a second, and the last batch is throttled only after it is written.
	if due := batches * perBatch * time.Second / time.Duration(s.Limits.MessagesPerSecond); took < due-time.Second/2 {
		return errors.New("that is faster than the quota")
	}
	return nil
}

func oversized(ctx context.Context, s *environment) error {
	client, err := s.clientAs(rookie, s.Password, kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		return err
	}
	defer client.Close()
	size := 2 * s.Limits.MaxSizeBytes
	s.show("the limit", "%d KiB in a request", s.Limits.MaxSizeBytes>>10)
	err = client.ProduceSync(ctx, &kgo.Record{Topic: clicks, Value: make([]byte, size)}).FirstErr()
	return s.showRefusal(fmt.Sprintf("a record of %d KiB", size>>10), err, kerr.MessageTooLarge)
}

func churn(ctx context.Context, s *environment) error {
	const maxConnections = 200
	began := time.Now()
	for connections := range maxConnections {
		before := time.Since(began)
		took, err := s.connectOnce(ctx, rookie, s.Password)
		if err != nil {
			return err
		}
		// The audit log distinguishes the gateway's delay from a busy machine's.
		if took < s.Limits.CloseDelay || !strings.Contains(s.read(auditFile), `"churn"`) {
			continue
		}
		s.show(fmt.Sprintf("its first %d connections", connections), "%d ms each", before.Milliseconds()/int64(max(1, connections)))
		s.show("the next", "%d ms", took.Milliseconds())
		return s.showOtherPartner(ctx)
	}
	return fmt.Errorf("none of %d connections was delayed", maxConnections)
}

func lockout(ctx context.Context, s *environment) error {
	for i := range s.Limits.MaxRetries + 1 {
		_, err := s.connectOnce(ctx, rookie, "guess")
		if err := s.showRefusal(fmt.Sprint("wrong password ", i+1), err, kerr.SaslAuthenticationFailed); err != nil {
			return err
		}
	}
	const locked = "too many failed attempts"
	if _, err := s.connectOnce(ctx, rookie, s.Password); !errors.Is(err, kerr.SaslAuthenticationFailed) || !strings.Contains(err.Error(), locked) {
		return fmt.Errorf("want a locked username, got %q", fmt.Sprint(err))
	}
	s.show("the right password", "%s: %s", kerr.SaslAuthenticationFailed.Message, locked)
	return s.showOtherPartner(ctx)
}

func (s *environment) showOtherPartner(ctx context.Context) error {
	took, err := s.connectOnce(ctx, partner, s.Password)
	if err == nil {
		s.show(partner+", meanwhile", "authenticates in %d ms", took.Milliseconds())
	}
	return err
}

// connectOnce connects, authenticates, makes one request and disconnects.
func (s *environment) connectOnce(ctx context.Context, username, password string) (time.Duration, error) {
	client, err := s.clientAs(username, password)
	if err != nil {
		return 0, err
	}
	defer client.Close()
	began := time.Now()
	err = client.Ping(ctx)
	return time.Since(began), err
}
