package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headgate/headgate/admin"
	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/gateway/controlstream"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/policy"
)

// membership is the state of a gateway that has joined control planes. The gateway's mutex guards the refusals.
type membership struct {
	join     *api.Join
	streams  *controlstream.Streams
	secrets  *controlstream.GroupSecrets
	refusals map[string]string // why the last policy was refused, by listener
}

// Join has the gateway take its secrets and commands from control planes, until leave is called. It comes before any policy.
func (g *Gateway) Join(join *api.Join, getenv func(string) string) (leave func(), err error) {
	g.loadMutex.Lock()
	defer g.loadMutex.Unlock()
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.membership != nil || len(g.listeners) > 0 {
		return nil, errors.New("a gateway joins once, before it has any policy")
	}
	m := &membership{join: join, secrets: controlstream.NewGroupSecrets(g.secretsChanged), refusals: map[string]string{}}
	name := admin.StandaloneName(join.GetGroup())
	if !join.GetStandalone() {
		name = cmp.Or(join.GetId(), name)
		g.warnAboutVariables(getenv)
	}
	streams, err := controlstream.New(join, controlstream.Gateway{
		Service: service{g, name}, GroupSecrets: m.secrets, Report: g.reportState, Record: g.recordCommand, Log: g.log,
		Activity: service{g, name}.activity, Topology: g.reportTopology, Count: g.limits.Ledger.SetGatewayCount,
	})
	if err != nil {
		return nil, err
	}
	if join.GetAdsDescriptor() != 0 {
		relay, err := streams.NewRelay()
		if err != nil {
			return nil, err
		}
		g.running.Go(func() { relay.Run(g.ctx) })
	}
	m.streams = streams
	g.membership = m
	g.initAdminServer(name)
	// A standalone gateway's policy comes at once, and may have another address than the default.
	if !join.GetStandalone() || join.GetAdminBind() != "" {
		if err := g.rebindTCP(nil); err != nil {
			g.membership = nil
			return nil, err
		}
	}
	g.running.Go(func() { streams.Run(g.ctx) })
	g.every(admin.Step, func() { g.rates.Sample(g.limits.Accounts(), time.Now()) })
	server := g.operations.server
	return func() {
		server.RemoveTokenFiles()
		streams.Leave()
	}, nil
}

func (g *Gateway) warnAboutVariables(getenv func(string) string) {
	for _, setting := range policy.Settings {
		if getenv(setting.Variable) != "" {
			g.log.Warn("ignoring a variable: a fleet's gateways take their restrictions from the control plane's file", "variable", setting.Variable)
		}
	}
}

func (g *Gateway) joined() *membership {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.membership
}

// cutOff reports whether the gateway has control planes and reaches none. They cannot report that, because they soon forget
// it.
func (g *Gateway) cutOff() bool {
	m := g.joined()
	return m != nil && m.streams.AllDown()
}

// readSecret never reads a joined gateway's own files or variables. The caller holds the gateway's mutex.
func (g *Gateway) readSecret(ref *api.Secret) (string, error) {
	if g.membership == nil {
		return secret.Read(ref)
	}
	return g.membership.secrets.Read(ref)
}

func (g *Gateway) secretsChanged() {
	g.reloadSecrets()
	g.applyPolicies()
}

func (g *Gateway) reloadSecrets() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.reloadToken()
	g.updateLedger()
	for _, l := range g.listeners {
		l.resolveSecrets()
	}
}

// checkAllPoliciesLoaded returns nil once the gateway has all the listeners that one of its control planes names.
func (g *Gateway) checkAllPoliciesLoaded() error {
	if g.membership == nil {
		return nil
	}
	err := errors.New("no control plane has answered on the control stream")
	for _, names := range g.membership.secrets.Listeners() {
		missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return g.listeners[name] != nil })
		if len(missing) == 0 {
			return nil
		}
		err = fmt.Errorf("no policy is loaded for %s", strings.Join(missing, ", "))
	}
	return err
}

// reportState says more than readiness does, since only operators read it.
func (g *Gateway) reportState() *api.Report {
	report := &api.Report{}
	for range g.connections() {
		report.Connections++
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	unready := g.readiness()
	errs := []error{unready, g.operations.tokenErr, g.operations.settingsErr, g.ledger.Problem()}
	for _, l := range g.serving() {
		errs = append(errs, l.schemaErrors()...)
		switch {
		case l.secretsErr != nil:
			errs = append(errs, fmt.Errorf("listener %s: %w", l.name, l.secretsErr))
		case l.target.lastMetadata() == nil && unready == nil:
			errs = append(errs, fmt.Errorf("listener %s has not reached its cluster with the current settings; the gateway's log says why", l.name))
		}
	}
	if err := errors.Join(errs...); err != nil {
		report.Problems = strings.Split(strings.ToValidUTF8(err.Error(), ""), "\n")
	}
	g.reportZones(report)
	report.Clusters = g.reportClusters()
	report.Ready = unready == nil
	if g.membership != nil {
		report.Refusals = maps.Clone(g.membership.refusals)
	}
	return report
}
