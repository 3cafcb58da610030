//go:build e2e

package kafka

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headgate/headgate/internal/testbed"
)

const sessionLifetime = 3 * time.Second

// A strictBroker is a cluster of one, which takes tokens too and makes clients authenticate again every few seconds.
type strictBroker struct {
	*testbed.Kafka

	provider *testbed.Provider
}

func TestWithABrokerThatRequiresFrequentReauthentication(t *testing.T) {
	provider := testbed.StartProvider(t, nil, 6*time.Second)
	b := strictBroker{testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1, Provider: provider, SessionLifetime: sessionLifetime}), provider}
	for name, test := range map[string]func(*testing.T){
		"the gateway reauthenticates and clients notice nothing":   b.gatewayRenews,
		"a token that is refused is explained":                     b.refusedTokenIsExplained,
		"every library authenticates and renews through a sidecar": b.librariesPassASidecar,
		"the broker's ACLs decide and admin requests pass":         b.aclsDecide,
		"a lock holds for one of the broker's users":               b.locksArePerUser,
		"a quota holds for each of the broker's users":             b.quotasArePerUser,
	} {
		t.Run(name, test)
	}
}

func (b strictBroker) newTopic(t *testing.T) testbed.Topic {
	t.Helper()
	scenarios++
	name := fmt.Sprint("direct", scenarios)
	return testbed.Topic{Name: name, ID: b.CreateTopic(t, name, partitions, 1)}
}

func (b strictBroker) authenticatingWith(sasl testbed.Object) testbed.Object {
	return testbed.With(b.Settings(testbed.SASLOverTLS), testbed.Object{"sasl": sasl})
}

func (b strictBroker) authenticate(t *testing.T, address string, credential testbed.Credential) (*testbed.Conn, error) {
	t.Helper()
	conn := testbed.Connect(t, address, b.Authority.TLS())
	return conn, conn.Authenticate(credential, 1)
}

func writeTo(conn *testbed.Conn, topic testbed.Topic) error {
	return conn.Produce(testbed.ProduceRequest(12, topic, 0, testbed.Batch([]byte("a record"))))
}

func errorUntil(length time.Duration) func() error {
	end := time.Now().Add(length)
	return func() error {
		if time.Now().Before(end) {
			return errors.New("it is too early")
		}
		return nil
	}
}

func (b strictBroker) gatewayRenews(t *testing.T) {
	for name, sasl := range map[string]testbed.Object{
		"password": testbed.SASL(t, testbed.ScramSHA512, testbed.Superuser),
		"token":    b.provider.SASL(testbed.Superuser),
	} {
		t.Run(name, func(t *testing.T) {
			busy := b.newTopic(t)
			quiet := b.newTopic(t)
			ports := testbed.NewPorts(t)
			gateway := testbed.Run(t, testbed.Config{
				Cluster:       b.authenticatingWith(sasl),
				Listener:      testbed.With(ports.Listener(), testbed.Object{"tls": b.Authority.Settings("127.0.0.1")}),
				VirtualTopics: map[string]string{busy.Name: busy.Name, quiet.Name: quiet.Name},
				Subscriptions: map[string]testbed.Grants{"acme": testbed.Both(busy.Name, quiet.Name)},
			})
			acme := testbed.As(testbed.Plain, "acme")
			steady, steadyErr := b.authenticate(t, ports.Broker(1), acme)
			idle, idleErr := b.authenticate(t, ports.Broker(1), acme)
			direct, directErr := b.authenticate(t, b.Address(1, testbed.SASLOverTLS), testbed.As(testbed.Plain, testbed.Superuser))
			testbed.Must(t, errors.Join(steadyErr, idleErr, directErr, writeTo(direct, quiet), writeTo(idle, quiet)))

			client := openFranzWith(t, ports.Bootstrap(), role{delivery: idempotent, group: name, topic: busy.Name}, kgo.DialTLSConfig(b.Authority.TLS()), acme.Option())
			over := errorUntil(4 * sessionLifetime)
			wantNoLossUntil(t, client, busy.Name, func() error {
				testbed.Must(t, writeTo(steady, quiet))
				return over()
			})

			testbed.Must(t, writeTo(idle, quiet))
			if writeTo(direct, quiet) == nil {
				t.Error("the broker has let a SASL session outlive its lifetime")
			}
			if log := gateway.Log(); strings.Contains(log, "level=WARN") || strings.Contains(log, "level=ERROR") {
				t.Errorf("the gateway has logged a warning or an error:\n%s", log)
			}
		})
	}
}

func (b strictBroker) refusedTokenIsExplained(t *testing.T) {
	connect := func(provider *testbed.Provider) (string, error) {
		config := testbed.Config{Cluster: b.authenticatingWith(provider.SASL(testbed.Superuser)), Listener: testbed.NewPorts(t).Listener()}
		output, err := testbed.Command(testbed.CLI(t), "validate", "--connect", "-c", config.Write(t)).CombinedOutput()
		return string(output), err
	}
	if output, err := connect(b.provider); err != nil {
		t.Errorf("with the broker's provider, %v:\n%s", err, output)
	}
	if output, err := connect(testbed.StartProvider(t, nil, time.Hour)); err == nil || !strings.Contains(output, "the broker refuses the gateway's token") {
		t.Errorf("with another provider, %v:\n%s", err, output)
	}
}

// startSidecar returns the address of a gateway with signIn: broker, which change may adjust.
func (b strictBroker) startSidecar(t *testing.T, change func(*testbed.Config)) string {
	t.Helper()
	address := testbed.Loopback(testbed.FreePorts(t, 1))
	config := testbed.Config{
		Cluster: b.authenticatingWith(testbed.SASL(t, testbed.Plain, testbed.Superuser)),
		Listener: testbed.Object{
			"bind": address, "sidecar": testbed.Object{"broker": b.Address(1, testbed.SASLOverTLS), "brokers": address},
			"tls": b.Authority.Settings("127.0.0.1"), "signIn": "broker", "subscription": "direct",
		},
		VirtualTopics: map[string]string{"*": "*"},
		Subscriptions: map[string]testbed.Grants{"direct": testbed.Both("*")},
		Credentials:   map[string][]testbed.Object{"direct": {}},
	}
	if change != nil {
		change(&config)
	}
	testbed.Run(t, config)
	return address
}

func (b strictBroker) librariesPassASidecar(t *testing.T) {
	address := b.startSidecar(t, nil)
	for name, e := range map[string]clientAccess{"password": withPassword(testbed.Superuser), "token": withTokens(b.provider, testbed.Superuser)} {
		t.Run(name, func(t *testing.T) {
			e.forEach(t, b.Authority, func(t *testing.T, open opener) {
				topic := b.newTopic(t)
				group := name + filepath.Base(t.Name())
				client := open(t, address, role{delivery: idempotent, group: group, topic: topic.Name})
				wantRead(t, sendNew(t, client, topic.Name, 1), client)
				wantNoLossUntil(t, client, topic.Name, errorUntil(2*sessionLifetime))
				testbed.Must(t, client.commitOffsets())

				offsets, err := b.Admin.FetchOffsets(testbed.Context(t), group)
				testbed.Must(t, err)
				want(t, "partitions committed under the client's own names", len(offsets[topic.Name]), partitions)
			})
		})
	}
}

func (b strictBroker) client(t *testing.T, address, username string) *kgo.Client {
	t.Helper()
	return testbed.NewClient(t, address, kgo.DialTLSConfig(b.Authority.TLS()), testbed.As(testbed.ScramSHA256, username).Option())
}

// allowWriting has admin give the limited user an ACL, and returns when it holds.
func (b strictBroker) allowWriting(t *testing.T, admin *kadm.Client, topic testbed.Topic) {
	t.Helper()
	results, err := admin.CreateACLs(testbed.Context(t), kadm.NewACLs().Allow("User:"+testbed.LimitedUser).AllowHosts("*").
		Topics(topic.Name).ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpWrite))
	testbed.Must(t, err)
	testbed.Must(t, results[0].Err)
	testbed.Eventually(t, func() error {
		conn, err := b.authenticate(t, b.Address(1, testbed.SASLOverTLS), testbed.As(testbed.Plain, testbed.LimitedUser))
		return errors.Join(err, writeTo(conn, topic))
	})
}

func (b strictBroker) aclsDecide(t *testing.T) {
	address := b.startSidecar(t, nil)
	ctx := testbed.Context(t)
	closed := b.newTopic(t)
	admin := kadm.NewClient(b.client(t, address, testbed.Superuser))
	limited := kadm.NewClient(b.client(t, address, testbed.LimitedUser))

	_, err := limited.CreateTopic(ctx, 1, 1, nil, "made-here")
	wantCode(t, err, kerr.TopicAuthorizationFailed)
	created, err := admin.CreateTopic(ctx, 1, 1, nil, "made-here")
	testbed.Must(t, err)
	opened := testbed.Topic{Name: created.Topic, ID: created.ID}
	b.allowWriting(t, admin, opened)

	for _, credential := range []testbed.Credential{testbed.As(testbed.Plain, testbed.LimitedUser), testbed.BearerToken(b.provider.Token(testbed.LimitedUser))} {
		conn, err := b.authenticate(t, address, credential)
		testbed.Must(t, err)
		testbed.Must(t, conn.Produce(testbed.ProduceRequest(13, opened, 0, testbed.Batch([]byte("by the broker's own id")))))
		wantCode(t, writeTo(conn, closed), kerr.TopicAuthorizationFailed)
		described := testbed.MustAsk[*kmsg.DescribeClusterResponse](t, conn, &kmsg.DescribeClusterRequest{Version: 1, EndpointType: 1}).Brokers[0]
		want(t, "the broker's address", fmt.Sprintf("%s:%d", described.Host, described.Port), address)
	}
	_, err = b.authenticate(t, address, testbed.As(testbed.ScramSHA512, "nobody"))
	wantCode(t, err, kerr.SaslAuthenticationFailed)
	if _, err := b.authenticate(t, address, testbed.BearerToken(testbed.NewProvider(t, b.provider.Issuer, time.Hour).Token(testbed.Superuser))); err == nil {
		t.Error("a forged token has authenticated")
	}
}

func (b strictBroker) locksArePerUser(t *testing.T) {
	for _, mechanism := range []string{testbed.Plain, testbed.ScramSHA512} {
		address := b.startSidecar(t, func(c *testbed.Config) {
			c.Group = testbed.Object{"security": testbed.Object{"authentication": testbed.Object{"maxRetries": 1, "lockoutPeriod": 300}}}
		})
		right := testbed.As(mechanism, testbed.LimitedUser)
		wrong := testbed.Credential{Mechanism: mechanism, Username: testbed.LimitedUser, Password: "a guess"}
		for i, step := range []struct {
			testbed.Credential
			want error
		}{
			{wrong, kerr.SaslAuthenticationFailed},
			{right, nil},
			{wrong, kerr.SaslAuthenticationFailed},
			{wrong, kerr.SaslAuthenticationFailed},
			{right, kerr.SaslAuthenticationFailed},
			{testbed.As(mechanism, testbed.Superuser), nil},
		} {
			if _, err := b.authenticate(t, address, step.Credential); !errors.Is(err, step.want) {
				t.Errorf("%s, step %d: got %v, want %v", mechanism, i, err, step.want)
			}
		}
	}
}

func (b strictBroker) quotasArePerUser(t *testing.T) {
	const messagesPerSecond = 100
	topic := b.newTopic(t)
	b.allowWriting(t, b.Admin, topic)
	address := b.startSidecar(t, func(c *testbed.Config) {
		c.Quotas = map[string]testbed.Object{"*": {"messagesPerSecond": messagesPerSecond}}
		c.Group = testbed.Object{"security": testbed.Object{"connection": testbed.Object{"perSubLimit": 1, "closeDelayMs": 0, "closeJitterMs": 0}}}
	})
	throttle := func(username string, records int) time.Duration {
		conn, err := b.authenticate(t, address, testbed.As(testbed.ScramSHA256, username))
		testbed.Must(t, err)
		response := testbed.MustAsk[*kmsg.ProduceResponse](t, conn, testbed.ProduceRequest(12, topic, 0, testbed.Batch(make([][]byte, records)...)))
		wantNoError(t, response.Topics[0].Partitions[0].ErrorCode)
		return time.Duration(response.ThrottleMillis) * time.Millisecond
	}
	if told := throttle(testbed.Superuser, 20*messagesPerSecond); told < 15*time.Second {
		t.Errorf("after 20 seconds' worth, the throttle time is %v", told)
	}
	want(t, "another user's throttle time", throttle(testbed.LimitedUser, 1), 0)
	if second, err := b.authenticate(t, address, testbed.As(testbed.Plain, testbed.LimitedUser)); err == nil && writeTo(second, topic) == nil {
		t.Error("a user has written on more connections than its limit")
	}
}
