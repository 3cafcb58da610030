package registry

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/policy"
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
		"both cert and key":  {Url: "https://registry.test", Key: literal("hunter2")},
		"no PEM certificate": {Url: "https://registry.test", Ca: literal("hunter2")},
	} {
		if _, err := NewAccess(spec, readLiteral); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("error %v, want one with %q", err, want)
		}
	}
}

func TestATokenIsSentToTheRegistryAndAppearsInNoError(t *testing.T) {
	var grants atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/token" {
			grants.Add(1)
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"access_token":"hunter2","expires_in":3600}`)
			return
		}
		w.WriteHeader(http.StatusUnprocessableEntity)
		fmt.Fprintf(w, `{"error_code":42201,"message":"%s at %s"}`, request.Header.Get("Authorization"), request.Header.Get("Target-Sr-Cluster"))
	}))
	defer server.Close()
	for _, spec := range []*api.Registry{
		{BearerToken: literal("hunter2")},
		{Oauth: &api.ClientCredentials{TokenUrl: server.URL + "/token", ClientId: "gateway", ClientSecret: literal("swordfish")}},
	} {
		spec.Url, spec.LogicalCluster = server.URL, "lsrc-1"
		access, err := NewAccess(spec, readLiteral)
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if _, err := Inspect(t.Context(), access, &api.Schema{Subject: "s"}, policy.Consume); !strings.Contains(fmt.Sprint(err), "Bearer [hidden] at lsrc-1") {
				t.Errorf("%v: %v", spec, err)
			}
		}
	}
	if grants.Load() != 1 {
		t.Errorf("%d tokens were fetched", grants.Load())
	}
}

func TestANewTokenInTheSameFileLeadsToTheSameRegistry(t *testing.T) {
	tenantOf := func(file, token string) tenant {
		spec := &api.Registry{Url: "https://registry.test", BearerToken: &api.Secret{Source: &api.Secret_File{File: file}}}
		access, err := NewAccess(spec, func(*api.Secret) (string, error) { return token, nil })
		if err != nil {
			t.Fatal(err)
		}
		return access.tenant
	}
	if first := tenantOf("ours", "1"); first != tenantOf("ours", "2") || first == tenantOf("theirs", "1") {
		t.Error("a rotation would lose what is known, or two callers would share their ids")
	}
}
