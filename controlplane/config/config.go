// Package config loads and validates a configuration, and turns it into one policy for each listener.
//
// A file goes through these steps:
//
//   - parse.go and decode.go read the YAML into the messages of package api, and record each setting's location.
//   - rules.go, listener.go and policies.go validate the settings and build the policies.
//   - secrets.go reads and validates the passwords, keys and certificates.
//
// [Load] does this once, and fails on any error. [Watch] does it after every change, and keeps going where that is safe. A
// subscription with an error is held back: it gains no access, and still loses what the file takes away (held_back.go). A missing
// or damaged secret keeps its last good value or is revoked (recovery.go). An [Assembler] applies the same rules to Kubernetes
// resources (resource*.go).
package config

import (
	"crypto/x509"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy/placement"
)

// Config is a configuration that gateways can serve.
type Config struct {
	Groups   []*Group  // sorted by name
	Warnings []Problem // settings that are valid but probably not intended

	// Written is the whole file, including suspended subscriptions and other groups. Only the policies say what applies.
	Written *api.Config
	// HeldBack is the sorted names of the subscriptions that have errors. The policies give them no more access than they had
	// before, unless a revoked password is their only error.
	HeldBack []string
	// Errors lists the errors in those subscriptions, and those in certificates and other secrets.
	Errors Problems
	// Partial is true if the value served for a certificate or another gateway secret has a problem or differs from its file.
	Partial bool
	// RecheckAt is the next time that a load would give another result with unchanged files, as when a certificate expires. It is
	// zero if there is no such time.
	RecheckAt time.Time

	secrets *secrets
}

// Secret returns a gateway secret (any secret but a client's password) as it was when this configuration was loaded, without a
// final newline. It is empty for a client's password, and for a secret that the load did not read.
func (c *Config) Secret(ref *api.Secret) string {
	if c.secrets == nil {
		return ""
	}
	return c.secrets.values[sourceOf(ref)]
}

// Group is the gateways that share one set of listeners.
type Group struct {
	Name      string
	Listeners []*Listener   // sorted by name
	Security  *api.Security // as written on the group
	Audit     *api.Audit    // nil without an audit log
	Admin     *api.Admin    // nil for the defaults
	Ledger    *api.Ledger   // nil if each gateway enforces the limits separately
	// Placement is as written, and Topology is its compiled form. Without a placement both are nil, and HealthBind is invalid.
	Placement  *api.Placement
	Topology   *placement.Topology
	HealthBind netip.AddrPort
	// PasswordVariables are the environment variables that contain only clients' passwords. No gateway needs them.
	PasswordVariables []string
}

// Policies returns the policies of the group's listeners.
func (g *Group) Policies() (policies []*api.Policy) {
	for _, listener := range g.Listeners {
		policies = append(policies, listener.Policy)
	}
	return policies
}

// Listener is an address at which a group accepts clients. Listeners share parts of their policies, so treat them as read-only.
type Listener struct {
	Name        string
	ClusterName string
	Bind        netip.AddrPort
	BrokerPorts []uint16          // the additional ports that ports routing binds on Bind's address
	TLS         *api.ListenerTls  // nil for plaintext
	Certificate *x509.Certificate // the first one in TLS.Cert
	Security    *api.Security     // as written on the listener; Policy has the group's too
	Policy      *api.Policy
	// HasBadCertificate is true if some or all clients would reject Certificate, and there is no better one to serve.
	HasBadCertificate bool
}

// Group returns the group of that name. An empty name selects the only group.
func (c *Config) Group(name string) (*Group, error) {
	return selectByName("group", name, c.Groups, func(g *Group) string { return g.Name })
}

// Listener returns the listener named group/listener. An empty name selects the only listener.
func (c *Config) Listener(name string) (*Listener, error) {
	var listeners []*Listener
	for _, group := range c.Groups {
		listeners = append(listeners, group.Listeners...)
	}
	return selectByName("listener", name, listeners, func(l *Listener) string { return l.Policy.GetListener() })
}

// selectByName returns the choice of that name, or the only one when the name is empty.
func selectByName[T any](kind, name string, choices []*T, nameOf func(*T) string) (*T, error) {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = nameOf(choice)
		if names[i] == name || name == "" && len(choices) == 1 {
			return choice, nil
		}
	}
	if name == "" {
		return nil, fmt.Errorf("there are several %ss; choose one with --%s: %s", kind, kind, strings.Join(names, ", "))
	}
	return nil, fmt.Errorf("there is no %s %q; choose one of: %s", kind, name, strings.Join(names, ", "))
}
