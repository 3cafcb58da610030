package e2e

import (
	"crypto/tls"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

func TestTheGatewayAuthenticatesToTheClusterWithSASL(t *testing.T) {
	t.Parallel()
	for _, mechanism := range testbed.Mechanisms() {
		t.Run(mechanism, func(t *testing.T) {
			cluster := startCluster(t, 3, kfake.EnableSASL(), superuser(mechanism, "gateway"))
			gateway, _ := runGateway(t, testbed.With(cluster.Settings(), testbed.Object{"sasl": testbed.SASL(t, mechanism, "gateway")}))
			roundTrip(t, gateway.Address)
		})
	}
}

func TestTheGatewayConnectsToTheClusterWithTLS(t *testing.T) {
	t.Parallel()
	authority := testbed.NewAuthority(t)
	trust := testbed.Object{"ca": authority.Reference()}
	for name, test := range map[string]struct {
		host       string
		clientAuth tls.ClientAuthType
		settings   testbed.Object
	}{
		"to an address": {host: testbed.BrokerHost, settings: trust},
		"to a name":     {host: "localhost", settings: trust},
		"mutual":        {testbed.BrokerHost, tls.RequireAndVerifyClientCert, testbed.With(trust, authority.Settings("gateway.example.test"))},
	} {
		t.Run(name, func(t *testing.T) {
			config := authority.TLS(test.host)
			config.ClientAuth = test.clientAuth
			cluster := testbed.StartFakeOn(t, test.host, 3, kfake.TLS(config), seedTopics())
			gateway, _ := runGateway(t, testbed.With(cluster.Settings(), testbed.Object{"tls": test.settings}))
			roundTrip(t, gateway.Address)
		})
	}
}

// A faultyCluster can be made to reject the gateway, and then repaired.
type faultyCluster struct {
	settings     testbed.Object
	fail, repair func()
}

func TestAClusterErrorIsLoggedAndClientsRecoverOnceItIsFixed(t *testing.T) {
	t.Parallel()
	for name, problem := range map[string]struct {
		start  func(*testing.T) faultyCluster
		reason string
	}{
		"wrong password":      {withChangingPassword, `(?i)SASL_AUTHENTICATION_FAILED|password|authentication`},
		"wrong broker name":   {withCertificateFrom(ownAuthority, "other.example.test"), `(?i)certificate|verify cert`},
		"untrusted authority": {withCertificateFrom(untrustedAuthority, testbed.BrokerHost), `(?i)certificate|verify cert`},
		"cluster down":        {withOutage, `(?i)connection.refused`},
	} {
		// At the start, the gateway's directory is the first to fail. Later, it is the client's own broker connection.
		t.Run(name+" from the start", func(t *testing.T) {
			t.Parallel()
			cluster := problem.start(t)
			cluster.fail()
			gateway, _ := runGateway(t, cluster.settings)
			wantRecovery(t, gateway, problem.reason, cluster.repair)
		})
		t.Run(name+" later", func(t *testing.T) {
			t.Parallel()
			cluster := problem.start(t)
			gateway, _ := runGateway(t, cluster.settings)
			roundTrip(t, gateway.Address)
			cluster.fail()
			wantRecovery(t, gateway, problem.reason, cluster.repair)
		})
	}
}

// wantRecovery checks that the client sees only retriable errors. On any other, franz-go would fail the record.
func wantRecovery(t *testing.T, gateway *testbed.Gateway, reason string, repair func()) {
	t.Helper()
	outcome := make(chan error, 1)
	client := testbed.NewClient(t, gateway.Address, acme.Option())
	client.Produce(testbed.Context(t), &kgo.Record{Topic: virtualTopic}, func(_ *kgo.Record, err error) { outcome <- err })

	gateway.AwaitLog(`level=(WARN|ERROR).*(` + reason + `)`)
	select {
	case err := <-outcome:
		t.Fatalf("the write ended with %v while the cluster was faulty", err)
	default:
	}

	repair()
	testbed.Must(t, <-outcome)
	if log := gateway.Log(); strings.Contains(log, testbed.Password("gateway")) {
		t.Errorf("the log holds the cluster's password:\n%s", log)
	}
}

func withChangingPassword(t *testing.T) faultyCluster {
	t.Helper()
	cluster := startCluster(t, 1, kfake.EnableSASL(), superuser(testbed.Plain, "operator"), superuser(testbed.ScramSHA512, "gateway"))
	operator := kadm.NewClient(testbed.NewClient(t, cluster.ListenAddrs()[0], testbed.As(testbed.Plain, "operator").Option()))
	set := func(password string) {
		altered, err := operator.AlterUserSCRAMs(testbed.Context(t), nil,
			[]kadm.UpsertSCRAM{{User: "gateway", Mechanism: kadm.ScramSha512, Iterations: 4096, Password: password}})
		testbed.Must(t, err)
		testbed.Must(t, altered.Error())
	}
	return faultyCluster{
		settings: testbed.With(cluster.Settings(), testbed.Object{"sasl": testbed.SASL(t, testbed.ScramSHA512, "gateway")}),
		fail:     func() { set("another password") },
		repair:   func() { set(testbed.Password("gateway")) },
	}
}

type certificateSigner int

const (
	ownAuthority certificateSigner = iota
	untrustedAuthority
)

func withCertificateFrom(badSigner certificateSigner, badName string) func(*testing.T) faultyCluster {
	return func(t *testing.T) faultyCluster {
		t.Helper()
		authorities := [...]*testbed.Authority{ownAuthority: testbed.NewAuthority(t), untrustedAuthority: testbed.NewAuthority(t)}
		good := authorities[ownAuthority].TLS(testbed.BrokerHost)
		bad := authorities[badSigner].TLS(badName)
		var current atomic.Pointer[tls.Config]
		current.Store(good)
		cluster := startCluster(t, 1, kfake.TLS(&tls.Config{
			GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return current.Load(), nil },
		}))
		return faultyCluster{
			settings: testbed.With(cluster.Settings(), testbed.Object{"tls": testbed.Object{"ca": authorities[ownAuthority].Reference()}}),
			fail:     func() { current.Store(bad) },
			repair:   func() { current.Store(good) },
		}
	}
}

func withOutage(t *testing.T) faultyCluster {
	t.Helper()
	cluster := startCluster(t, 1)
	return faultyCluster{settings: cluster.Settings(), fail: cluster.Close, repair: cluster.Start}
}

func superuser(mechanism, username string) kfake.Opt {
	return kfake.Superuser(mechanism, username, testbed.Password(username))
}
