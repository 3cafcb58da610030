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

// addedAccess describes the access that a policy gives and the previous one did not, or is empty. It is independent of the rule
// under test.
func addedAccess(previous, present *api.Policy) string {
	if !proto.Equal(previous.GetSecurity(), present.GetSecurity()) || !proto.Equal(previous.GetAudit(), present.GetAudit()) {
		return "other security or audit settings"
	}
	for name, has := range present.GetSubscriptions() {
		before := previous.GetSubscriptions()[name]
		for _, credential := range has.GetCredentials() {
			if !slices.ContainsFunc(before.GetCredentials(), func(c *api.PolicyCredential) bool { return proto.Equal(c, credential) }) {
				return "a credential of " + name
			}
		}
		if len(has.GetCredentials()) == 0 {
			continue
		}
		for _, topic := range has.GetConsume() {
			if !slices.Contains(before.GetConsume(), topic) || !proto.Equal(previous.GetVirtualTopics()[topic], present.GetVirtualTopics()[topic]) {
				return "more of " + topic
			}
		}
		for _, outsider := range []string{"10.2.0.1", "192.0.2.1", "203.0.113.1"} {
			if allows(has, outsider) && !allows(before, outsider) {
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

func TestATruncatedSaveInPlaceAppliesOnlyIfItDoesNotWidenAccess(t *testing.T) {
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
			active := reloader{path: filepath.Join(folder, "headgate.yaml"), files: follow.New(), readSecrets: (*loader).readAllSecrets}
			defer active.files.Close()
			previous, err := active.load()
			if err != nil || len(previous.Errors) > 0 {
				t.Fatal(err, previous)
			}
			addedAccessOf := func(present *Config) string {
				for _, listener := range present.Groups[0].Listeners {
					before, _ := previous.Listener(listener.Policy.GetListener())
					if gained := addedAccess(before.Policy, listener.Policy); gained != "" {
						return gained
					}
				}
				return ""
			}

			var applied, rejected int
			for cut := range len(whole) {
				write("headgate.yaml", whole[:cut])
				attempt, end := active, fmt.Sprintf("%q", whole[max(0, cut-40):cut])
				loaded, err := attempt.load()
				if err == nil {
					applied++
					if gained := addedAccessOf(loaded); gained != "" {
						t.Errorf("the cut after %s gives %s", end, gained)
					}
					continue
				}
				if !strings.Contains(err.Error(), "the change is not applied") {
					continue
				}
				rejected++
				// If a cut between two lines leaves a valid file, it may be rejected only because it widens access.
				unguarded, err := Load(active.path)
				if err == nil && whole[cut-1] == '\n' && addedAccessOf(unguarded) == "" {
					t.Errorf("the cut after %s only narrows access, and waits", end)
				}
			}
			if applied == 0 || rejected == 0 {
				t.Errorf("%d cuts applied and %d rejected", applied, rejected)
			}
			t.Logf("of %d cuts, %d applied and %d rejected", len(whole), applied, rejected)
		})
	}
}
