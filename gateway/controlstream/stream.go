package controlstream

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/controlplaneconn"
	"github.com/headgate/headgate/internal/release"
	"github.com/headgate/headgate/internal/safe"
)

// runStream runs one connection until it ends. It reports whether any message was received.
func (s *Streams) runStream(ctx context.Context, address string, log *slog.Logger) (received bool, err error) {
	certificate := s.certificate.Load()
	conn, err := controlplaneconn.Dial(address, certificate.tls)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	var running safe.Group
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer safe.OnDone(certificate.inUse, cancel)()
	client := api.NewLineServiceClient(conn)
	stream, err := client.Open(ctx)
	if err != nil {
		return false, err
	}
	sender := &streamSender{stream: stream}
	sender.send(&api.OpenRequest{Message: &api.OpenRequest_Registration{Registration: s.registration()}})
	running.Go(func() {
		select {
		case <-ctx.Done():
		case <-s.leaving:
			sender.close()
		}
	})
	for {
		message, err := stream.Recv()
		if err != nil && certificate.inUse.Err() != nil {
			return received, errRenewed
		}
		if err != nil {
			return received, err
		}
		if !received {
			received = true
			s.markUp(address, client)
			log.Info("opened the control stream")
		}
		if state := message.GetGroupState(); state != nil {
			s.updateGroupState(address, state)
		}
		if command := message.GetCommand(); command != nil {
			running.Go(func() {
				sender.send(&api.OpenRequest{Message: &api.OpenRequest_CommandResult{CommandResult: s.execute(ctx, command)}})
			})
		}
	}
}

// streamSender lets several goroutines send on one stream. It ignores errors, because after one Recv fails too, and says why.
type streamSender struct {
	mutex  sync.Mutex
	stream api.LineService_OpenClient
}

func (s *streamSender) send(request *api.OpenRequest) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	_ = s.stream.Send(request)
}

func (s *streamSender) close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	_ = s.stream.CloseSend()
}

func (s *Streams) registration() *api.Registration {
	return &api.Registration{
		Id: s.join.GetId(), Group: s.join.GetGroup(), Zone: s.join.GetZone(), Host: s.join.GetHost(), Release: release.Name(),
		Uptime: durationpb.New(time.Since(s.started)),
	}
}

func (s *Streams) updateGroupState(address string, state *api.GroupState) {
	s.gateway.GroupSecrets.Update(address, state)
	if !s.join.GetStandalone() {
		s.gateway.Count(s.gateway.GroupSecrets.Gateways())
	}
}
