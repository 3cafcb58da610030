//go:build e2e

package schemas

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headgate/headgate/internal/testbed"
)

func TestARegistryTakesATokenOrAClientCertificate(t *testing.T) {
	const token = "a-token-of-the-registry"
	hasToken := func(request *http.Request) bool { return request.Header.Get("Authorization") == "Bearer "+token }
	for name, c := range map[string]struct {
		settings func(*scenario) object
		admits   func(*http.Request) bool
	}{
		"bearerToken": {func(s *scenario) object { return object{"bearerToken": testbed.Secret(s, token)} }, hasToken},
		"oauth": {
			func(s *scenario) object {
				grant := object{"tokenUrl": s.startProvider(token), "clientId": "gateway", "clientSecret": testbed.Secret(s, testbed.Password("gateway"))}
				return object{"oauth": grant, "logicalCluster": "lsrc-1", "identityPoolId": "pool-1"}
			},
			func(request *http.Request) bool {
				return hasToken(request) && request.Header.Get("Target-Sr-Cluster") == "lsrc-1" && request.Header.Get("Confluent-Identity-Pool-Id") == "pool-1"
			},
		},
		"cert": {
			func(*scenario) object { return cluster.Authority.Settings("gateway") },
			func(request *http.Request) bool { return len(request.TLS.VerifiedChains) > 0 },
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t)
			s.admits = c.admits
			withKey := s.config.Registries["hosted"].(object)
			s.config.Registries["hosted"] = testbed.With(object{"url": withKey["url"], "ca": withKey["ca"]}, c.settings(s))
			s.startTranscoding(nil)
			testbed.Must(t, s.send(s.client(), asJSON("ada")))
			s.want(s.read(s.reader(), 1), "0 "+asJSON("ada"))
			s.wantValidateErrors()
			s.config.Registries["hosted"] = withKey
			s.wantValidateErrors("denies the gateway")
		})
	}
}

// startProvider returns the URL at which the gateway's client secret is good for a token.
func (s *scenario) startProvider(token string) string {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if client, secret, _ := request.BasicAuth(); secret != testbed.Password(client) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":3600}`, token)
	}))
	s.Cleanup(provider.Close)
	return provider.URL
}

func TestConfluentCloudsGUIDsAreKnown(t *testing.T) {
	s := newScenario(t)
	id := s.useFakeRegistry().add(s.subject, object{"schema": person})
	s.publish(people, s.schema(nil), s.schema(object{"as": "json"}), nil)
	s.start()
	record := &kgo.Record{Value: []byte("\x06ada"), Headers: []kgo.RecordHeader{{Key: "__value_schema_id", Value: guidHeader(id)}}}
	testbed.Must(t, s.client().ProduceSync(testbed.Context(t), record).FirstErr())
	s.want(s.read(s.reader(), 1), "0 "+asJSON("ada"))
}
