package testbed

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ACL is one entry of `headgate validate -o json`.
type ACL struct {
	ResourceType kmsg.ACLResourceType
	ResourceName string
	PatternType  kmsg.ACLResourcePatternType
	Operation    kmsg.ACLOperation
}

func (a ACL) String() string {
	return fmt.Sprint(a.Operation, " ", a.ResourceType, " ", a.PatternType, " ", a.ResourceName)
}

// PrintedACLs returns the gateway's principal and its ACLs, as `headgate validate` prints them.
func PrintedACLs(t T, config Config) (principal string, acls []ACL) {
	t.Helper()
	var printed struct {
		Clusters []struct {
			Principal string
			ACLs      []ACL
		}
	}
	argv := slices.Concat([]string{"env"}, config.Env, []string{CLI(t), "validate", "-c", config.Write(t), "-o", "json"})
	Must(t, json.Unmarshal([]byte(Output(t, argv...)), &printed))
	return printed.Clusters[0].Principal, printed.Clusters[0].ACLs
}

// WithPrintedACLs has a gateway reach the cluster as a new user, who has exactly the ACLs that `headgate validate` prints.
func (k *Kafka) WithPrintedACLs(t T, config Config) Config {
	t.Helper()
	config.Cluster = k.NewUser(t)
	principal, acls := PrintedACLs(t, config)
	k.Allow(t, principal, acls)
	return config
}

// NewUser returns a gateway's settings for the cluster, with a new user who has no ACLs.
func (k *Kafka) NewUser(t T) Object {
	t.Helper()
	name := "gateway-" + rand.Text()
	user := kadm.UpsertSCRAM{User: name, Mechanism: kadm.ScramSha256, Iterations: 4096, Password: Password(name)}
	altered, err := k.Admin.AlterUserSCRAMs(Context(t), nil, []kadm.UpsertSCRAM{user})
	Must(t, errors.Join(err, altered.Error()))
	for _, broker := range k.brokers {
		Eventually(t, func() error {
			conn, err := Dial(k.Address(broker.id, SASLOverTLS), k.Authority.TLS())
			if err != nil {
				return err
			}
			defer conn.Close()
			return conn.Authenticate(As(ScramSHA256, name), 1)
		})
	}
	return With(k.Settings(SASLOverTLS), Object{"sasl": SASL(t, ScramSHA256, name)})
}

// Allow adds ACLs for a principal that has none, and returns when they are in force.
func (k *Kafka) Allow(t T, principal string, acls []ACL) {
	t.Helper()
	request := &kmsg.CreateACLsRequest{Version: 2}
	for _, acl := range acls {
		request.Creations = append(request.Creations, kmsg.CreateACLsRequestCreation{
			ResourceType: acl.ResourceType, ResourceName: acl.ResourceName, ResourcePatternType: acl.PatternType, Operation: acl.Operation,
			Principal: principal, Host: "*", PermissionType: kmsg.ACLPermissionTypeAllow,
		})
	}
	conn := Connect(t, k.Address(1, Plaintext), nil)
	defer conn.Close()
	for _, result := range MustAsk[*kmsg.CreateACLsResponse](t, conn, request).Results {
		Must(t, kerr.ErrorForCode(result.ErrorCode))
	}
	k.AwaitACLs(t, principal, acls)
}

// AwaitACLs returns when every broker has those ACLs for the principal, and no others.
func (k *Kafka) AwaitACLs(t T, principal string, want []ACL) {
	t.Helper()
	request := &kmsg.DescribeACLsRequest{
		Version: 2, Principal: &principal, ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}
	for _, broker := range k.brokers {
		conn := Connect(t, k.Address(broker.id, Plaintext), nil)
		Eventually(t, func() error {
			var got []ACL
			for _, resource := range MustAsk[*kmsg.DescribeACLsResponse](t, conn, request).Resources {
				for _, entry := range resource.ACLs {
					got = append(got, ACL{resource.ResourceType, resource.ResourceName, resource.ResourcePatternType, entry.Operation})
				}
			}
			if len(got) != len(want) || slices.ContainsFunc(want, func(acl ACL) bool { return !slices.Contains(got, acl) }) {
				return fmt.Errorf("broker %d has the ACLs %q, want %q", broker.id, got, want)
			}
			return nil
		})
		Must(t, conn.Close())
	}
}
