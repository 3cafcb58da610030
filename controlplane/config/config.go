// Package config turns a configuration file into each listener's checked policy.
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
	Warnings []Problem // what is allowed but probably not meant

	// Written is the whole file, with suspended subscriptions and other groups. What is in force is in the policies.
	Written *api.Config
	// HeldBack names, in order, the subscriptions that have Faults. The policies give these no more than they had before,
	// unless a revoked password is their only fault.
	HeldBack []string
	// Faults has their mistakes, and what is wrong with certificates and other secrets.
	Faults Problems
	// Partial says that a certificate or another of the gateways' own secrets is not served as its file has it.
	Partial bool
	// RecheckAt is when time alone next changes what a load gives, as when a certificate expires. It may be zero.
	RecheckAt time.Time

	secrets *secrets
}

// Secret returns one of the gateways' own secrets as it was when this configuration loaded, with no final line end.
// It is empty for a client's password, and for a secret that the load did not read.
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
	Ledger    *api.Ledger   // nil if each gateway counts by itself
	// Placement is as written, and Topology compiled. Both are nil without one, and HealthBind is then invalid.
	Placement  *api.Placement
	Topology   *placement.Topology
	HealthBind netip.AddrPort
	// PasswordVariables are the environment variables that hold nothing but clients' passwords. No gateway needs them.
	PasswordVariables []string
}

// Policies returns those of the group's listeners.
func (g *Group) Policies() (policies []*api.Policy) {
	for _, listener := range g.Listeners {
		policies = append(policies, listener.Policy)
	}
	return policies
}

// Listener is one front door of a group. Listeners share parts of their policies, so treat them as read-only.
type Listener struct {
	Name        string
	ClusterName string
	Bind        netip.AddrPort
	BrokerPorts []uint16          // the further ports that ports routing binds on Bind's address
	TLS         *api.ListenerTls  // nil for plaintext
	Certificate *x509.Certificate // the first one in TLS.Cert
	Security    *api.Security     // as written on the listener; Policy has the group's too
	Policy      *api.Policy
	// CertificateFaulty says that some or all clients would refuse Certificate, and that no better one is known.
	CertificateFaulty bool
}

// Group returns the group of that name. The empty name stands for the only group.
func (c *Config) Group(name string) (*Group, error) {
	return choose("group", name, c.Groups, func(g *Group) string { return g.Name })
}

// Listener returns the listener named group/listener. The empty name stands for the only listener.
func (c *Config) Listener(name string) (*Listener, error) {
	var listeners []*Listener
	for _, group := range c.Groups {
		listeners = append(listeners, group.Listeners...)
	}
	return choose("listener", name, listeners, func(l *Listener) string { return l.Policy.GetListener() })
}

// choose returns the choice of that name, or the only one when the name is empty.
func choose[T any](kind, name string, choices []*T, nameOf func(*T) string) (*T, error) {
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
