package controlstream

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/safe"
)

// locateTimeout is well within the time that a control plane waits for a report.
const locateTimeout = 2 * time.Second

// execute runs a control plane's own query, or an operator's command that it has passed on. Only the latter is audited.
func (s *Streams) execute(ctx context.Context, command *api.Command) *api.CommandResult {
	result := &api.CommandResult{Number: command.GetNumber()}
	service := s.gateway.Service
	switch request := command.GetRequest().(type) {
	case *api.Command_Report:
		result.Response = &api.CommandResult_Report{Report: s.report(ctx)}
	case *api.Command_Activity:
		result.Response = &api.CommandResult_Activity{Activity: s.gateway.Activity(request.Activity)}
	case *api.Command_Topology:
		result.Response = &api.CommandResult_Topology{Topology: s.gateway.Topology(ctx)}
	case *api.Command_Clients:
		response, err := service.Clients(ctx, request.Clients)
		result.Response = &api.CommandResult_Clients{Clients: response}
		s.finish(command, result, admin.Command{Name: admin.Clients, Request: request.Clients, Response: response}, err)
	case *api.Command_Kick:
		response, err := service.Kick(ctx, request.Kick)
		result.Response = &api.CommandResult_Kick{Kick: response}
		s.finish(command, result, admin.Command{Name: admin.Kick, Request: request.Kick, Response: response}, err)
	case *api.Command_Unlock:
		response, err := service.Unlock(ctx, request.Unlock)
		result.Response = &api.CommandResult_Unlock{Unlock: response}
		s.finish(command, result, admin.Command{Name: admin.Unlock, Request: request.Unlock, Response: response}, err)
	case *api.Command_Trace:
		response, err := service.Trace(ctx, request.Trace)
		result.Response = &api.CommandResult_Trace{Trace: response}
		s.finish(command, result, admin.Command{Name: admin.Trace, Request: request.Trace, Response: response}, err)
	default:
		s.finish(command, result, admin.Command{}, errors.New("the gateway's release does not know this command"))
	}
	return result
}

// finish audits an operator's command. If the command failed, it replaces the result's response with the error.
func (s *Streams) finish(command *api.Command, result *api.CommandResult, audited admin.Command, err error) {
	audited.Caller.Name = command.GetOperator()
	audited.Caller.Address, _ = netip.ParseAddrPort(command.GetAddress()) // left invalid if there is none
	audited.Refusal = admin.RefusalOf(err)
	if err != nil {
		audited.Response = nil
		result.Response = &api.CommandResult_Failure{Failure: err.Error()}
		if audited.Refusal.Status == http.StatusBadRequest {
			result.Response = &api.CommandResult_Invalid{Invalid: err.Error()}
		}
	}
	s.gateway.Record(audited)
}

// report asks every control plane about this gateway's Envoy. Only the one that serves its xDS stream knows it, and that may
// not be the one that requested the report.
func (s *Streams) report(ctx context.Context) *api.Report {
	ctx, cancel := context.WithTimeout(ctx, locateTimeout)
	defer cancel()
	report := s.gateway.Report()
	up, down := s.clients()
	for _, address := range down {
		report.Problems = append(report.Problems, "the control stream to the control plane at "+address+" is down")
	}
	report.Problems = slices.Concat(report.Problems, s.gateway.GroupSecrets.conflicts(), s.certificateProblems())
	found := make(chan *api.EnvoyState, len(up))
	for _, client := range up {
		safe.Go(func() {
			var response *api.LocateResponse
			defer func() { found <- response.GetEnvoy() }()
			response, _ = client.Locate(ctx, &api.LocateRequest{Id: s.join.GetId()}) // a failure counts as not knowing it
		})
	}
	for range up {
		if envoy := <-found; report.Envoy == nil || envoy.GetSince().AsTime().After(report.Envoy.GetSince().AsTime()) {
			report.Envoy = envoy
		}
	}
	return report
}
