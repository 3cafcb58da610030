package testbed

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

// Object is a YAML mapping. Configurations are written as a user would write them, with none of the product's types.
type Object = map[string]any

// Config is a gateway's configuration with one cluster and one listener.
type Config struct {
	Cluster  Object
	Listener Object
	// Group holds the group's settings other than its listeners, such as security, audit and admin.
	Group Object
	// VirtualTopics gives each virtual topic's source. All can be granted for producing and for consuming.
	VirtualTopics map[string]string
	// Quotas gives virtual topics a quota, which applies to producing and to consuming.
	Quotas map[string]Object
	// Produce and Consume give virtual topics further controls. Registries has the schema registries that those refer to.
	Produce, Consume map[string]Object
	Registries       Object
	// Subscriptions gives each subscription's grants. Its username is its name, and its password is [Password] of that name.
	Subscriptions map[string]Grants
	// Credentials replaces that password for some subscriptions. IdentityProviders has the providers that they refer to.
	Credentials       map[string][]Object
	IdentityProviders Object
	// Env is added to the gateway's environment, as NAME=value.
	Env []string
	// OpenFiles is the gateway's limit on open files under Run and RunRendered. With 0 it has this process's.
	OpenFiles int
	// Workers replaces the constant of that name under RunRendered, unless it is 0.
	Workers int
}

// Grants lists the virtual topics that a subscription may use, and the networks that it may come from if not all.
type Grants struct{ Produce, Consume, AllowFrom []string }

// Both grants producing to and consuming from the virtual topics.
func Both(topics ...string) Grants { return Grants{Produce: topics, Consume: topics} }

// Password returns a user's password, at a gateway or at a cluster.
func Password(username string) string { return "open-sesame-for-" + username }

// Write saves the configuration and returns its path.
func (c Config) Write(t T) string {
	t.Helper()
	return writeYAML(t, c.Document(t))
}

// Document returns the configuration as its file has it. The group is named external.
func (c Config) Document(t T) Object {
	t.Helper()
	topics := Object{}
	for name, source := range c.VirtualTopics {
		controls := Object{}
		if quota := c.Quotas[name]; quota != nil {
			controls["quota"] = quota
		}
		topics[name] = Object{
			"cluster": "main", "source": source, "groups": []string{"external"},
			"produce": With(controls, c.Produce[name]), "consume": With(controls, c.Consume[name]),
		}
	}
	subscriptions := Object{}
	for name, grants := range c.Subscriptions {
		subscription := Object{
			"credentials": []Object{{"username": name, "password": Secret(t, Password(name))}},
			"produce":     grants.Produce,
			"consume":     grants.Consume,
		}
		if credentials, other := c.Credentials[name]; other {
			subscription["credentials"] = credentials
		}
		if grants.AllowFrom != nil {
			subscription["allowFrom"] = grants.AllowFrom
		}
		subscriptions[name] = subscription
	}
	group := Object{
		"listeners": Object{"public": With(c.Listener, Object{"cluster": "main"})},
		"admin":     Object{"bind": Loopback(FreePorts(t, 1)), "socket": SocketPath(t)},
	}
	return Object{
		"clusters":          Object{"main": c.Cluster},
		"groups":            Object{"external": With(group, c.Group)},
		"virtualTopics":     topics,
		"subscriptions":     subscriptions,
		"identityProviders": c.IdentityProviders,
		"registries":        c.Registries,
	}
}

// Listener returns the settings of a listener that is bound to these ports, and that clients dial there.
func (p Ports) Listener() Object { return p.ListenerBehind(p) }

// ListenerBehind returns the settings of a listener that is bound to these ports, and that clients reach through front.
func (p Ports) ListenerBehind(front Ports) Object {
	routing := Object{"host": "127.0.0.1", "first": p.brokerPort(0), "brokerIds": fmt.Sprintf("0-%d", HighestBrokerID)}
	if front != p {
		routing["advertisedFirst"] = front.brokerPort(0)
	}
	return Object{"bind": p.Bootstrap(), "ports": routing}
}

// SASL returns the settings with which a gateway authenticates to a cluster.
func SASL(t T, mechanism, username string) Object {
	t.Helper()
	return Object{"mechanism": mechanism, "username": username, "password": Secret(t, Password(username))}
}

// With returns a copy of base in which the settings of more are added or replaced.
func With(base, more Object) Object {
	merged := maps.Clone(base)
	maps.Copy(merged, more)
	return merged
}

// Secret saves a value and returns the reference to it.
func Secret[V string | []byte](t T, value V) Object {
	t.Helper()
	return Object{"file": writeFile(t, "secret", value)}
}

func writeYAML(t T, document Object) string {
	t.Helper()
	text, err := yaml.Marshal(document)
	Must(t, err)
	return writeFile(t, "config.yaml", text)
}

func writeFile[V string | []byte](t T, name string, content V) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
