package config

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config/follow"
	"github.com/headgate/headgate/policy"
)

// The sections of a file, in which restrictions follow what they restrict.
const (
	clustersSection = `clusters:
  main:
    bootstrap: [kafka-1:9092]
`
	groupsSection = `groups:
  external:
    listeners:
      public:
        cluster: main
        bind: 127.0.0.1:9192
        ports: {host: localhost, first: 9193, brokerIds: 0-3}
      private:
        cluster: main
        bind: 127.0.0.1:9292
        ports: {host: localhost, first: 9293, brokerIds: 0-3}
    audit:
      file: audit.jsonl
    security:
      authentication:
        maxRetries: 15
`
	topicsSection = `virtualTopics:
  orders:
    cluster: main
    source: orders
    groups: [external]
    consume: {}
  orders-free:
    cluster: main
    groups: [external]
    source: orders.v3
    consume:
      quota:
        bytesPerSecond: 65536
      redact:
        - header: email
          replace: ""
        - replace: ""
          header: card-number
`
	subscriptionsSection = `subscriptions:
  acme:
    credentials:
      - username: acme
        password:
          file: password
    consume:
      - orders-free
    listeners:
      - external/public
    allowFrom:
      - 10.1.0.0/16
      - 192.0.2.17
  former: # left in March
    consume: [orders]
    credentials:
      - {username: former, password: {file: password}}
    suspended: true
  trial:
    consume: [orders-free]
    credentials:
      - username: trial
        password: {file: password}
        expires: 2040-01-01T00:00:00Z
      - username: second
        password: {file: password}
`
)

// gain says what a policy gives that the former one did not, or is empty. It knows nothing of the rule under test.
func gain(former, present *api.Policy) string {
	if !proto.Equal(former.GetSecurity(), present.GetSecurity()) || !proto.Equal(former.GetAudit(), present.GetAudit()) {
		return "other security or audit settings"
	}
	for name, has := range present.GetSubscriptions() {
		had := former.GetSubscriptions()[name]
		for _, credential := range has.GetCredentials() {
			if !slices.ContainsFunc(had.GetCredentials(), func(c *api.PolicyCredential) bool { return proto.Equal(c, credential) }) {
				return "a credential of " + name
			}
		}
		if len(has.GetCredentials()) == 0 {
			continue
		}
		for _, topic := range has.GetConsume() {
			if !slices.Contains(had.GetConsume(), topic) || !proto.Equal(former.GetVirtualTopics()[topic], present.GetVirtualTopics()[topic]) {
				return "more of " + topic
			}
		}
		for _, outsider := range []string{"10.2.0.1", "192.0.2.1", "203.0.113.1"} {
			if allows(has, outsider) && !allows(had, outsider) {
				return "the address " + outsider
			}
		}
	}
	return ""
}

func allows(subscription *api.PolicySubscription, address string) bool {
	return len(subscription.GetAllowFrom()) == 0 || slices.ContainsFunc(subscription.GetAllowFrom(), func(text string) bool {
		network, _ := policy.ParseNetwork(text)
		return network.Contains(netip.MustParseAddr(address))
	})
}

func TestNoCutOfASaveInPlaceWidensAccessAndThoseThatNarrowItApply(t *testing.T) {
	for last, head := range map[string]string{
		subscriptionsSection: clustersSection + groupsSection + topicsSection,
		topicsSection:        clustersSection + groupsSection + subscriptionsSection,
		groupsSection:        clustersSection + subscriptionsSection + topicsSection,
	} {
		section, _, _ := strings.Cut(last, ":")
		t.Run(section+" last", func(t *testing.T) {
			t.Parallel()
			whole, folder := head+last, t.TempDir()
			write := func(name, text string) {
				if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			write("password", "hunter2")
			write("headgate.yaml", whole)
			inForce := reloader{path: filepath.Join(folder, "headgate.yaml"), files: follow.New(), readSecrets: (*loader).readAllSecrets}
			defer inForce.files.Close()
			former, err := inForce.load()
			if err != nil || len(former.Faults) > 0 {
				t.Fatal(err, former)
			}
			gainOf := func(present *Config) string {
				for _, listener := range present.Groups[0].Listeners {
					before, _ := former.Listener(listener.Policy.GetListener())
					if gained := gain(before.Policy, listener.Policy); gained != "" {
						return gained
					}
				}
				return ""
			}

			var applied, waited int
			for cut := range len(whole) {
				write("headgate.yaml", whole[:cut])
				attempt, end := inForce, fmt.Sprintf("%q", whole[max(0, cut-40):cut])
				loaded, err := attempt.load()
				if err == nil {
					applied++
					if gained := gainOf(loaded); gained != "" {
						t.Errorf("the cut after %s gives %s", end, gained)
					}
					continue
				}
				if !strings.Contains(err.Error(), "the save waits") {
					continue
				}
				waited++
				// A cut between lines that gives a sound file must have a reason to wait.
				unguarded, err := Load(inForce.path)
				if err == nil && whole[cut-1] == '\n' && gainOf(unguarded) == "" {
					t.Errorf("the cut after %s only narrows access, and waits", end)
				}
			}
			if applied == 0 || waited == 0 {
				t.Errorf("%d cuts applied and %d waited", applied, waited)
			}
			t.Logf("of %d cuts, %d applied and %d waited", len(whole), applied, waited)
		})
	}
}
