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

// Load returns the listener that a policy describes. A live policy replaces the one that its listener has. Any other must
// be equal to that one. After an error nothing has changed. Each Load is undone by one Release, in any order.
//
// Loads run one at a time, but they compile without the gateway's mutex, so commands and scrapes do not wait for that.
func (g *Gateway) Load(spec *api.Policy) (*Listener, error) {
	g.loadMutex.Lock()
	defer g.loadMutex.Unlock()
	l := g.listeners[spec.GetListener()]
	if l != nil && proto.Equal(spec, l.spec) {
		l.loads++
		return l, nil
	}
	if l != nil && !spec.GetLive() {
		return nil, fmt.Errorf("another policy is already loaded as listener %q; give each listener its own name", spec.GetListener())
	}
	compiled, err := g.compile(spec)
	if err != nil {
		return nil, err
	}
	// A joined gateway's secrets may arrive later, and a revocation must not wait for them.
	if g.membership == nil && !spec.GetRetired() {
		if err := checkSecrets(spec); err != nil {
			return nil, err
		}
	}
	l, err = g.setPolicy(spec, compiled)
	if err != nil {
		return nil, err
	}
	l.loads++
	g.applyPolicies()
	return l, nil
}

// setPolicy records the policy that a listener should have. Its connections see it after applyPolicies.
func (g *Gateway) setPolicy(spec *api.Policy, compiled *policy.Policy) (*Listener, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	l := g.listeners[spec.GetListener()]
	if !spec.GetRetired() {
		err := g.applyOperations(spec)
		if err != nil && l == nil {
			return nil, err
		}
		// An update may carry a revocation, so a file or a port that fails on this host must not block it.
		g.operations.settingsErr = err
		if err != nil {
			g.log.Error("keeping the old admin address and audit log", "error", err)
		}
		g.lastLoaded = spec
	}
	if l == nil {
		l = newListener(g, spec.GetListener())
		g.listeners[l.name] = l
	}
	if !proto.Equal(spec.GetSecurity(), l.spec.GetSecurity()) {
		warnAboutLockout(spec, g.log)
	}
	l.spec, l.compiled = spec, compiled
	if spec.GetRetired() {
		l.compiled = withoutAccess(l.Catalog().Policy)
	}
	g.updateLedger()
	g.limits.Lockouts.SetUsernames(g.usernames())
	l.resolveSecrets()
	g.rebindDefaultSocket()
	return l, nil
}

// withoutAccess is the policy of a retired listener. It drops the subscriptions and topics, so that connections close
// as they do when their credential is removed.
func withoutAccess(last *policy.Policy) *policy.Policy {
	return &policy.Policy{
		Listener: last.Listener, Routing: last.Routing, Authentication: last.Authentication, Mechanisms: last.Mechanisms,
		Security: last.Security, TrustedProxies: last.TrustedProxies,
	}
}

// Release undoes one Load. The last Release removes the listener, and the earlier ones leave its policy as it is.
func (g *Gateway) Release(l *Listener) {
	g.loadMutex.Lock()
	defer g.loadMutex.Unlock()
	l.loads--
	if l.loads > 0 {
		return
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	delete(g.listeners, l.name)
	l.current.Load().verifier.Close()
	l.bindSchemas(nil)
	g.listenersChanged()
	g.rebindDefaultSocket()
	if len(g.listeners) == 0 {
		g.prepareForExit()
	}
}
