//go:build e2e

// Package services tests the gateway's own tokens for managed services, with a real broker in their place.
package services

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate/headgate/internal/testbed"
)

type object = testbed.Object

const topic, region = "orders", "eu-west-1"

var (
	acme     = testbed.As(testbed.Plain, "acme")
	provider *testbed.Provider
	cluster  *testbed.Kafka
	// iam is the address of a listener that takes any token, and adds it to the file at iamTokens.
	iam, iamTokens string
)

func TestMain(m *testing.M) {
	passed := testbed.Scope(context.Background(), func(t testbed.T) {
		testbed.UseStaticAWSCredentials(t)
		testbed.Isolate(t)
		testbed.NewNetwork(t, nil, 0)
		startCluster(t)
		if m.Run() != 0 {
			t.Fatalf("some tests failed")
		}
	})
	if !passed {
		os.Exit(1)
	}
}

func startCluster(t testbed.T) {
	port := testbed.FreePorts(t, 1)
	iam = net.JoinHostPort(testbed.BrokerHost, strconv.Itoa(port))
	iamTokens = testbed.Dig[string](t, testbed.Secret(t, ""), "file")
	provider = testbed.StartProvider(t, nil, time.Hour)
	provider.RequireAudience()
	cluster = testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 1, Provider: provider, ExtraListeners: []testbed.ExtraListener{{
		Protocol: "SASL_SSL", Host: testbed.BrokerHost, Port: port, Properties: map[string]string{
			"sasl.enabled.mechanisms":                        testbed.OAuthBearer,
			"oauthbearer.sasl.server.callback.handler.class": "RecordingValidator",
			"oauthbearer.sasl.jaas.config": fmt.Sprintf("org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "+
				"unsecuredLoginStringClaim_sub=broker user=%q tokens=%q;", testbed.Superuser, iamTokens),
		},
	}}})
	cluster.CreateTopic(t, topic, 1, 1)
}

func plan(t *testing.T, settings object) testbed.Config {
	return testbed.Config{
		Cluster: testbed.With(cluster.Settings(testbed.SASLOverTLS), settings), Listener: testbed.NewPorts(t).Listener(),
		VirtualTopics: map[string]string{topic: topic}, Subscriptions: map[string]testbed.Grants{acme.Username: testbed.Both(topic)},
	}
}

func validate(t *testing.T, config testbed.Config) (string, error) {
	printed, err := testbed.Command(testbed.CLI(t), "validate", "--connect", "-c", config.Write(t)).CombinedOutput()
	return string(printed), err
}

// presigned returns the URL in a token, and its parameters but for the one that names the signer, which is not signed.
func presigned(t *testing.T, token string) (string, url.Values) {
	text, err := base64.RawURLEncoding.DecodeString(token)
	testbed.Must(t, err)
	address, query, _ := strings.Cut(string(text), "?")
	parameters, err := url.ParseQuery(query)
	testbed.Must(t, err)
	parameters.Del("User-Agent")
	return address, parameters
}

func TestTheGatewaysTokenForMSKIsThatOfAWSsPythonSigner(t *testing.T) {
	config := plan(t, object{"bootstrap": []string{iam}, "sasl": object{"mechanism": testbed.OAuthBearer, "aws": object{"region": region}}})
	printed, err := validate(t, config)
	if err != nil {
		t.Fatalf("%v:\n%s", err, printed)
	}
	printed += testbed.Output(t, testbed.CLI(t), "render", "-c", config.Write(t))
	for _, run := range []func(testbed.T, testbed.Config) *testbed.Gateway{testbed.Run, testbed.RunRendered} {
		gateway := run(t, config)
		testbed.RoundTrip(t, testbed.NewClient(t, gateway.Address, acme.Option()), topic, 1)
		gateway.Kill()
		printed += gateway.Log()
	}

	recorded, err := os.ReadFile(iamTokens)
	testbed.Must(t, err)
	tokens := slices.Compact(strings.Fields(string(recorded)))
	if len(tokens) == 0 {
		t.Fatal("the broker has had no token")
	}
	python := testbed.Built(t, ".tools/python-aws/bin/python", "e2e-services")
	for _, token := range tokens {
		address, parameters := presigned(t, token)
		wantAddress, want := presigned(t, strings.TrimSpace(testbed.Output(t, python, "sign.py", region, parameters.Get("X-Amz-Date"))))
		if diff := cmp.Diff(want, parameters); diff != "" || address != wantAddress || !want.Has("X-Amz-Signature") {
			t.Errorf("the token is for %s, want %s, and its parameters differ:\n%s", address, wantAddress, diff)
		}
	}
	for _, secret := range append(tokens, testbed.AWSSecretKey, testbed.AWSSessionToken) {
		if strings.Contains(printed, secret) {
			t.Errorf("%q is in a log or a rendered file", secret)
		}
	}
}

func TestTheGatewayAsksForItsTokensAudience(t *testing.T) {
	sasl := provider.SASL(testbed.Superuser)
	if printed, err := validate(t, plan(t, object{"sasl": sasl})); err == nil || !strings.Contains(printed, "the gateway has no token") {
		t.Errorf("with no audience, %v:\n%s", err, printed)
	}
	testbed.Dig[object](t, sasl, "oauth")["audience"] = testbed.Audience
	gateway := testbed.Run(t, plan(t, object{"sasl": sasl}))
	testbed.RoundTrip(t, testbed.NewClient(t, gateway.Address, acme.Option()), topic, 1)
}
