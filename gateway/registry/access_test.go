package registry

import (
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/policy"
)

// literal is a secret whose value is its name.
func literal(value string) *api.Secret { return &api.Secret{Source: &api.Secret_Env{Env: value}} }

func readLiteral(ref *api.Secret) (string, error) { return ref.GetEnv(), nil }

func TestARegistryIsReachedOnlyUnderItsAuthority(t *testing.T) {
	fake := srfake.NewRegistry(srfake.WithAuth(basic("hunter2")))
	fake.SeedSchema("s", 1, 7, sr.Schema{Schema: record("A", "int")})
	server := httptest.NewUnstartedServer(fake.Handler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	authority := literal(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	for _, ca := range []*api.Secret{authority, nil} {
		access, err := NewAccess(&api.Registry{Url: server.URL + "/", ApiKey: literal("KEY42"), ApiSecret: literal("hunter2"), Ca: ca}, readLiteral)
		if err != nil {
			t.Fatal(err)
		}
		view, err := Inspect(t.Context(), access, &api.Schema{Subject: "s"}, policy.Consume)
		if ca != nil && (err != nil || view.Named.ID != 7) || ca == nil && (err == nil || !strings.Contains(err.Error(), "certificate")) {
			t.Errorf("with the authority %t: %+v, %v", ca != nil, view, err)
		}
	}
}

func TestUnsafeSettingsGiveNoAccess(t *testing.T) {
	for want, spec := range map[string]*api.Registry{
		"unencrypted":        {Url: "http://registry.test", ApiKey: literal("KEY42"), ApiSecret: literal("hunter2")},
		"no user, password":  {Url: "https://KEY42:hunter2@registry.test"},
		"no PEM certificate": {Url: "https://registry.test", Ca: literal("hunter2")},
	} {
		if _, err := NewAccess(spec, readLiteral); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("error %v, want one with %q", err, want)
		}
	}
}
