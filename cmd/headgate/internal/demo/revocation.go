package demo

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// disconnects receives the time when a client's connection closes.
type disconnects chan time.Time

func (h disconnects) OnBrokerDisconnect(kgo.BrokerMetadata, net.Conn) {
	select {
	case h <- time.Now():
	default:
	}
}

func revoke(ctx context.Context, s *environment) error {
	closed, undisturbed := make(disconnects, 1), make(disconnects, 1)
	thief, err := s.clientAs(leaked, s.Password, kgo.ConsumeTopics(orders), kgo.WithHooks(closed))
	if err != nil {
		return err
	}
	defer thief.Close()
	owner, err := s.partnerClient(kgo.WithHooks(undisturbed))
	if err != nil {
		return err
	}
	defer owner.Close()
	for read := 0; read < len(sampleOrders); {
		fetches := thief.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		read += fetches.NumRecords()
	}
	if err := owner.Ping(ctx); err != nil {
		return err
	}
	s.show(leaked, "has read %d orders, and waits for more", len(sampleOrders))
	if len(closed) > 0 {
		return errors.New("it lost a connection before anything changed")
	}

	s.Revoked = true
	saved := time.Now()
	if _, err := s.configure(); err != nil {
		return err
	}
	select {
	case at := <-closed:
		s.show("the file is saved without it", "its connection is closed, %d ms later", at.Sub(saved).Milliseconds())
	case <-ctx.Done():
		return fmt.Errorf("%s is still connected", leaked)
	}
	_, err = s.connectOnce(ctx, leaked, s.Password)
	if err := s.showRefusal("authenticating again", err, kerr.SaslAuthenticationFailed); err != nil {
		return err
	}
	err = owner.Ping(ctx)
	if err != nil || len(undisturbed) > 0 {
		return errors.Join(fmt.Errorf("%s lost its connection too", partner), err)
	}
	s.show(partner+", meanwhile", "keeps its connection")
	return nil
}
