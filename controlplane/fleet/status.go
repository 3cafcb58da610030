package fleet

import (
	"context"
	"fmt"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/release"
)

// The states of a gateway.
const (
	// Current has accepted all that this control plane serves to its group.
	Current = "current"
	// Behind has another version, and has refused nothing.
	Behind = "behind"
	// Refused has rejected a part of what it is being served.
	Refused = "refused"
	// Silent does not answer on its control stream.
	Silent = "silent"
	// Gone has stopped, or has been without a control stream for [goneAfter].
	Gone = "gone"
)

// Status implements FleetService in api/fleet.proto.
func (f *Fleet) Status(ctx context.Context, request *api.StatusRequest) (*api.StatusResponse, error) {
	replies, err := f.pollWithGone(ctx, request.GetGroup(), reportCommand())
	if err != nil {
		return nil, err
	}
	return f.statusFrom(replies), nil
}

func (f *Fleet) statusFrom(replies []reply) *api.StatusResponse {
	response := &api.StatusResponse{ControlPlane: f.ownStatus()}
	idCounts := map[identity]int{}
	for _, r := range replies {
		idCounts[r.identity]++
	}
	for _, r := range replies {
		gateway := f.statusOf(r, response.GetControlPlane().GetVersions()[r.group])
		if idCounts[r.identity] > 1 {
			gateway.Problems = append(gateway.Problems, "another gateway has the same id, so their versions cannot be told apart")
		}
		response.Gateways = append(response.Gateways, gateway)
	}
	return response
}

func (f *Fleet) ownStatus() *api.ControlPlaneStatus {
	own := &api.ControlPlaneStatus{Release: release.Name(), Versions: map[string]string{}, Ledgers: map[string]string{}}
	if loaded, _ := f.server.Config(); loaded != nil {
		for _, group := range loaded.Groups {
			own.Versions[group.Name] = f.server.Version(group.Name)
			if group.Ledger != nil {
				own.Ledgers[group.Name] = strings.Join(group.Ledger.GetValkey(), ", ")
			}
		}
	}
	if watcher := f.watcher.Load(); watcher != nil {
		file := (*watcher).Status()
		own.Loaded, own.Refused, own.HeldBack = timestamppb.New(file.Loaded), file.Refused, file.HeldBack
		for _, problem := range file.Problems {
			own.Problems = append(own.Problems, strings.ToValidUTF8(problem, "?"))
		}
	}
	if err := f.server.PublishError(); err != nil {
		own.Refused = true
		own.Problems = append(own.Problems, strings.ToValidUTF8(err.Error(), "?"))
	}
	for _, err := range f.server.FileErrors() {
		own.Problems = append(own.Problems, strings.ToValidUTF8(err.Error(), "?"))
	}
	f.addExpiries(own)
	return own
}

func (f *Fleet) statusOf(r reply, version string) *api.GatewayStatus {
	report := r.result.GetReport()
	envoy := f.envoyOf(r)
	s := &api.GatewayStatus{
		Id: r.id, Group: r.group, Zone: r.zone, Address: r.address, Release: r.release, EnvoyRelease: envoy.GetRelease(),
		Version: envoy.GetAccepted(), State: Behind, Ready: report.GetReady(), Connections: report.GetConnections(),
	}
	if !r.gone() {
		addCertificate(s, r.member)
	}
	s.Zones, s.Clusters = report.GetZones(), report.GetClusters()
	if d := r.departure; d != nil {
		s.Departure = &api.Departure{Time: timestamppb.New(d.at), Stopped: d.stopped}
	}
	sent, _ := f.groupStates.get(r.group)
	s.Problems = refusalsOf(envoy, report, sent.state.GetListeners())
	if len(s.GetProblems()) > 0 && envoy.GetAccepted() == envoy.GetOffered() {
		s.Version = "" // Envoy has acknowledged a policy that the module rejected
	}
	switch {
	case r.gone():
		s.State = Gone
		s.Problems = []string{r.failureReason()}
	case report == nil:
		s.State = Silent
		s.Problems = append(s.Problems, r.failureReason())
	case len(s.GetProblems()) > 0:
		s.State = Refused
	case version == "":
		s.Problems = append(s.Problems, "the configuration has no such group")
	case envoy == nil:
		s.Problems = append(s.Problems, "no control plane serves its Envoy")
	case envoy.GetOffered() != version:
		s.Problems = append(s.Problems, "the control plane that serves it has another configuration than this one")
	case envoy.GetAccepted() == version:
		s.State = Current
	}
	s.Problems = append(s.Problems, report.GetProblems()...)
	return s
}

// envoyOf returns the Envoy's state as the gateway reports it, or else as this control plane sees it, or nil.
func (f *Fleet) envoyOf(r reply) *api.EnvoyState {
	if reported := r.result.GetReport().GetEnvoy(); reported != nil {
		return reported
	}
	if own, ok := f.server.Envoy(r.group, r.id); ok {
		return stateOf(own)
	}
	return nil
}

// refusalsOf relies on the module's report for policies. Envoy gives no useful reason, and when it is sent a rejected policy
// again, it acknowledges it without asking the module.
func refusalsOf(envoy *api.EnvoyState, report *api.Report, listeners []string) (problems []string) {
	reasons := map[string]string{}
	for _, listener := range listeners {
		reasons[listener] = report.GetRefusals()[listener]
		if reasons[listener] != "" {
			problems = append(problems, fmt.Sprintf("refused policy %s: %s", listener, reasons[listener]))
		}
	}
	for _, refusal := range envoy.GetRefusals() {
		if _, listener, _ := strings.Cut(refusal.GetName(), "/"); refusal.GetKind() != "policy" || reasons[listener] == "" {
			problems = append(problems, fmt.Sprintf("refused %s %s: %s", refusal.GetKind(), refusal.GetName(), refusal.GetReason()))
		}
	}
	return problems
}
