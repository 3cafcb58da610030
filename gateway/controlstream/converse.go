package controlstream

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/release"
	"github.com/headgate/headgate/internal/safe"
)

// locateTimeout is well within the time that a control plane waits for a report.
const locateTimeout = 2 * time.Second

// runStream lasts as long as one connection. It reports whether the control plane said anything.
func (s *Streams) runStream(ctx context.Context, address string, log *slog.Logger) (received bool, err error) {
	certificate := s.certificate.Load()
	conn, err := Dial(address, certificate.tls)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	var (
		running safe.Group
		sending sync.Mutex
	)
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer safe.OnDone(certificate.inUse, cancel)()
	client := api.NewLineServiceClient(conn)
	stream, err := client.Open(ctx)
	if err != nil {
		return false, err
	}
	// If a send fails, so does Recv, and that says why.
	send := func(request *api.OpenRequest) {
		sending.Lock()
		defer sending.Unlock()
		_ = stream.Send(request)
	}
	send(&api.OpenRequest{Message: &api.OpenRequest_Registration{Registration: &api.Registration{
		Id: s.join.GetId(), Group: s.join.GetGroup(), Zone: s.join.GetZone(), Host: s.join.GetHost(), Release: release.Name(),
		Uptime: durationpb.New(time.Since(s.started)),
	}}})
	running.Go(func() {
		select {
		case <-ctx.Done():
		case <-s.leaving:
			sending.Lock()
			defer sending.Unlock()
			_ = stream.CloseSend()
		}
	})
	for ; ; received = true {
		message, err := stream.Recv()
		if err != nil && certificate.inUse.Err() != nil {
			return received, errRenewed
		}
		if err != nil {
			return received, err
		}
		if !received {
			s.markUp(address, client)
			log.Info("opened the line to a control plane")
		}
		if supply := message.GetGroupState(); supply != nil {
			s.gateway.GroupSecrets.Take(address, supply)
			if !s.join.GetStandalone() {
				s.gateway.Count(s.gateway.GroupSecrets.Gateways())
			}
		}
		if question := message.GetCommand(); question != nil {
			running.Go(func() {
				send(&api.OpenRequest{Message: &api.OpenRequest_CommandResult{CommandResult: s.answer(ctx, question)}})
			})
		}
	}
}

func (s *Streams) answer(ctx context.Context, question *api.Command) *api.CommandResult {
	answer, service := &api.CommandResult{Number: question.GetNumber()}, s.gateway.Service
	command := admin.Command{Caller: admin.Caller{Name: question.GetOperator()}}
	command.Caller.Address, _ = netip.ParseAddrPort(question.GetAddress()) // left invalid if there is none
	var err error
	switch asked := question.GetRequest().(type) {
	case *api.Command_Report:
		answer.Response = &api.CommandResult_Report{Report: s.report(ctx)}
		return answer
	case *api.Command_Activity:
		answer.Response = &api.CommandResult_Activity{Activity: s.gateway.Activity(asked.Activity)}
		return answer
	case *api.Command_Topology:
		answer.Response = &api.CommandResult_Topology{Topology: s.gateway.Topology(ctx)}
		return answer
	case *api.Command_Clients:
		done := &api.CommandResult_Clients{}
		done.Clients, err = service.Clients(ctx, asked.Clients)
		command.Name, command.Request, command.Response, answer.Response = admin.Clients, asked.Clients, done.Clients, done
	case *api.Command_Kick:
		done := &api.CommandResult_Kick{}
		done.Kick, err = service.Kick(ctx, asked.Kick)
		command.Name, command.Request, command.Response, answer.Response = admin.Kick, asked.Kick, done.Kick, done
	case *api.Command_Unlock:
		done := &api.CommandResult_Unlock{}
		done.Unlock, err = service.Unlock(ctx, asked.Unlock)
		command.Name, command.Request, command.Response, answer.Response = admin.Unlock, asked.Unlock, done.Unlock, done
	case *api.Command_Trace:
		done := &api.CommandResult_Trace{}
		done.Trace, err = service.Trace(ctx, asked.Trace)
		command.Name, command.Request, command.Response, answer.Response = admin.Trace, asked.Trace, done.Trace, done
	default:
		err = errors.New("the gateway's release does not know this command")
	}
	command.Refusal = admin.RefusalOf(err)
	if err != nil {
		command.Response, answer.Response = nil, &api.CommandResult_Failure{Failure: err.Error()}
		if command.Refusal.Status == http.StatusBadRequest {
			answer.Response = &api.CommandResult_Invalid{Invalid: err.Error()}
		}
	}
	s.gateway.Record(command)
	return answer
}

// report asks every control plane about this gateway's Envoy. Only the one that feeds it knows, and that may not be the
// one that wants the report.
func (s *Streams) report(ctx context.Context) *api.Report {
	ctx, cancel := context.WithTimeout(ctx, locateTimeout)
	defer cancel()
	report := s.gateway.Report()
	up, down := s.clients()
	for _, address := range down {
		report.Problems = append(report.Problems, "the line to the control plane at "+address+" is down")
	}
	report.Problems = slices.Concat(report.Problems, s.gateway.GroupSecrets.conflicts(), s.certificateProblems())
	found := make(chan *api.EnvoyState, len(up))
	for _, client := range up {
		safe.Go(func() {
			var response *api.LocateResponse
			defer func() { found <- response.GetEnvoy() }()
			response, _ = client.Locate(ctx, &api.LocateRequest{Id: s.join.GetId()}) // one that fails knows nothing
		})
	}
	for range up {
		if envoy := <-found; report.Envoy == nil || envoy.GetSince().AsTime().After(report.Envoy.GetSince().AsTime()) {
			report.Envoy = envoy
		}
	}
	return report
}
