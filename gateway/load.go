package gateway

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/gateway/directory"
	"github.com/headgate/headgate/gateway/oidc"
	"github.com/headgate/headgate/internal/secret"
	"github.com/headgate/headgate/policy"
)

// Check reports whether a policy would load on a gateway that reads its own secrets. It starts nothing.
func Check(spec *api.Policy) error {
	if _, err := compile(spec); err != nil || spec.GetRetired() {
		return err
	}
	return checkSecrets(spec)
}

// compile returns nil for a retired policy.
func compile(spec *api.Policy) (*policy.Policy, error) {
	if spec.GetRetired() {
		if spec.GetListener() == "" {
			return nil, errors.New("a retired policy needs its listener's name")
		}
		return nil, nil
	}
	compiled, err := policy.Compile(spec)
	if err != nil {
		return nil, err
	}
	return compiled, errors.Join(checkOperations(spec), checkSchemas(spec))
}

func checkSecrets(spec *api.Policy) error {
	_, accessErr := directory.NewAccess(spec.GetCluster(), secret.Read)
	_, trustErr := oidc.ReadTrust(spec.GetIdentityProviders(), secret.Read)
	_, tokenErr := readToken(spec.GetAdmin(), secret.Read)
	_, ledgerErr := ledgerAccess(spec, secret.Read)
	return errors.Join(accessErr, trustErr, tokenErr, ledgerErr, checkSchemaSecrets(spec))
}

// Load returns the listener that a policy describes. A live policy takes the place of the one that its listener has,
// and any other must equal that. After an error nothing has changed. Each load is undone by one Release, in any order.
func (g *Gateway) Load(spec *api.Policy) (*Listener, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	l := g.listeners[spec.GetListener()]
	if l != nil && proto.Equal(spec, l.spec) {
		l.loads++
		return l, nil
	}
	compiled, err := g.prepare(spec)
	if err != nil {
		return nil, err
	}
	if l == nil {
		l = &Listener{gateway: g, name: spec.GetListener()}
		g.listeners[l.name] = l
	}
	if !proto.Equal(spec.GetSecurity(), l.spec.GetSecurity()) {
		warnAboutLockout(spec, g.log)
	}
	l.spec, l.compiled = spec, compiled
	l.loads++
	if !spec.GetRetired() {
		g.lastLoaded = spec
	}
	g.updateLedger()
	g.limits.Lockouts.SetUsernames(g.usernames())
	l.resolveSecrets()
	g.settle()
	g.rebindDefaultSocket()
	return l, nil
}

// prepare does all that can fail.
func (g *Gateway) prepare(spec *api.Policy) (*policy.Policy, error) {
	if g.listeners[spec.GetListener()] != nil && !spec.GetLive() {
		return nil, fmt.Errorf("another policy is already loaded as listener %q; give each listener its own name", spec.GetListener())
	}
	compiled, err := compile(spec)
	if err != nil || spec.GetRetired() {
		return nil, err
	}
	// A joined gateway's secrets may come later, and a revocation must not wait for them.
	if g.membership == nil {
		if err := checkSecrets(spec); err != nil {
			return nil, err
		}
	}
	err = g.applyOperations(spec)
	if err != nil && g.listeners[spec.GetListener()] == nil {
		return nil, err
	}
	// Nor must it wait for this host's trouble with a file or a port.
	g.operations.settingsErr = err
	if err != nil {
		g.log.Error("keeping the old admin address and audit log", "error", err)
	}
	return compiled, nil
}

// Release undoes one Load. The last ends the listener, and no other changes its policy.
func (g *Gateway) Release(l *Listener) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	l.loads--
	if l.loads > 0 {
		return
	}
	delete(g.listeners, l.name)
	l.current.Load().verifier.Close()
	l.bindSchemas(nil)
	g.settle()
	g.rebindDefaultSocket()
	if len(g.listeners) == 0 {
		g.prepareForExit()
	}
}

// settle brings every listener up to date, after a change of policy, secret or cluster. The caller holds the mutex.
func (g *Gateway) settle() {
	for _, l := range g.listeners {
		l.settle()
	}
	g.dropUnusedClusters()
	_ = g.readiness()
}
