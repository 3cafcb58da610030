package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/internal/testbed/badclients"
	"github.com/headgate/headgate/policy"
)

const (
	subscription = "acme"

	// byCertificate is used in place of a SASL mechanism's name when clients authenticate by TLS certificate.
	byCertificate   = "certificate"
	certificateName = "orders.acme.test"

	// highLimit is a limit that the gateway has to check but that no case reaches.
	highLimit = 1_000_000
)

// startGateway starts `envoy -c` on a rendered file that publishes the topics.
func startGateway(t testbed.T, c *cluster, s setup, topics []topic) *proxy {
	p := &proxy{isGateway: true, broker: c.address, admin: testbed.Loopback(testbed.FreePorts(t, 1))}
	ports := testbed.NewPorts(t)
	listener := testbed.With(ports.Listener(), testbed.Object{"cluster": "main"})
	if s.tls {
		listener["tls"] = p.enableTLS(t, s)
	}
	published := virtualTopics(t, s, topics)
	document := testbed.Object{
		"clusters":      testbed.Object{"main": testbed.Object{"bootstrap": []string{c.address}}},
		"groups":        testbed.Object{"external": p.group(t, s, listener)},
		"virtualTopics": published,
	}
	if topics[0].controls != nil {
		document["registries"] = testbed.Object{registryName: startRegistry(t)}
	}
	document["subscriptions"] = subscriptions(t, s, p.chooseCredential(t, s, document), slices.Sorted(maps.Keys(published)))
	p.Gateway = testbed.RunDocument(t, document, ports.Bootstrap(), s.workers())

	// The gateway responds only once it has fetched the cluster's metadata and the provider's keys.
	testbed.Eventually(t, func() error {
		conn, err := p.dial(p.Address)
		if err != nil {
			return err
		}
		defer conn.Reset() // an ordinary close would be delayed
		metadata, err := testbed.Ask[*kmsg.MetadataResponse](conn, &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{}})
		if err == nil {
			p.leader = ports.Broker(metadata.Brokers[0].NodeID)
		}
		return err
	})
	testbed.Eventually(t, p.checkNoConnections)
	if s.ledger {
		testbed.Eventually(t, p.checkLedger)
	}
	return p
}

// checkNoConnections fails while a connection from the gateway's start is open. Envoy would count it when it spreads the
// clients, and could put both on one worker. That costs less CPU for small requests, and tcp_proxy would not have that gain.
func (p *proxy) checkNoConnections() error {
	metrics, err := testbed.ReadMetrics(p.admin)
	if open := metrics.Sum("headgate_open_connections", ""); err == nil && open > 0 {
		return fmt.Errorf("the gateway has %v connections before the case has begun", open)
	}
	return err
}

// checkLedger fails if the gateway has lost its ledger, which would make it seem faster than it is.
func (p *proxy) checkLedger() error {
	metrics, err := testbed.Scrape(p.admin)
	if err == nil && !strings.Contains(metrics, "\nheadgate_ledger_up 1\n") {
		return errors.New("the gateway does not reach its ledger")
	}
	return err
}

func (p *proxy) group(t testbed.T, s setup, listener testbed.Object) testbed.Object {
	settings := testbed.Object{
		"listeners": testbed.Object{"public": listener},
		"admin":     testbed.Object{"bind": p.admin, "socket": testbed.SocketPath(t)},
	}
	if s.ledger {
		settings["ledger"] = testbed.StartValkey(t, testbed.ValkeyServer, testbed.NewAuthority(t)).Settings
	}
	if s.unrestricted {
		return settings
	}
	connection := testbed.Object{"perSubLimit": highLimit, "perAddressLimit": highLimit, "churnBudget": highLimit}
	if s.shortLived {
		connection["closeDelayMs"], connection["closeJitterMs"] = 0, 0
	}
	settings["security"] = testbed.Object{
		"connection":     connection,
		"authentication": testbed.Object{"maxRetries": 5, "retryBackoffMs": 500, "lockoutPeriod": 300},
		"request":        testbed.Object{"maxSizeBytes": 8 * mebibyte},
	}
	settings["audit"] = testbed.Object{"file": filepath.Join(t.TempDir(), "audit.jsonl")}
	return settings
}

func virtualTopics(t testbed.T, s setup, topics []topic) testbed.Object {
	quota := testbed.Object{}
	if !s.unrestricted {
		quota["quota"] = testbed.Object{"messagesPerSecond": 1000 * highLimit, "bytesPerSecond": 1000 * gibibyte}
	}
	published := testbed.Object{}
	for _, each := range topics {
		var produce, consume testbed.Object
		if each.controls != nil {
			produce, consume = each.controls(t)
		}
		published[each.name] = testbed.Object{
			"cluster": "main", "source": each.source(), "groups": []string{"external"},
			"produce": testbed.With(quota, produce), "consume": testbed.With(quota, consume),
		}
	}
	return published
}

// chooseCredential sets the clients' credential for the setup's mechanism, and returns the subscription's matching settings.
func (p *proxy) chooseCredential(t testbed.T, s setup, document testbed.Object) testbed.Object {
	switch s.mechanism {
	case byCertificate:
		return testbed.Object{"certificate": testbed.Object{"dns": certificateName}}
	case testbed.OAuthBearer:
		provider := testbed.StartProvider(t, nil, 100*maxLoadTime)
		document["identityProviders"] = testbed.Object{"partners": provider.Settings()}
		p.credential = new(testbed.BearerToken(provider.Token(subscription)))
		return testbed.Object{"token": testbed.Object{"provider": "partners", "subject": subscription}}
	default:
		p.credential = new(testbed.As(cmp.Or(s.mechanism, testbed.Plain), subscription))
		return password(t, subscription)
	}
}

func password(t testbed.T, username string) testbed.Object {
	return testbed.Object{"username": username, "password": testbed.Secret(t, testbed.Password(username))}
}

func subscriptions(t testbed.T, s setup, credential testbed.Object, topics []string) testbed.Object {
	granted := func(credential testbed.Object) testbed.Object {
		return testbed.Object{"credentials": []testbed.Object{credential}, "produce": topics, "consume": topics}
	}
	all := testbed.Object{subscription: granted(credential), badclients.Subscription: granted(password(t, badclients.Subscription))}
	for n := range s.idleSubscriptions {
		// A decoy verifier avoids the cost of hashing a password.
		name := fmt.Sprint("idle-", n)
		all[name] = granted(testbed.Object{"username": name, "verifier": policy.DecoyVerifier(name).String()})
	}
	return all
}
