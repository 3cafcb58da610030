package oidc

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/headgate/headgate/internal/testbed"
)

func TestATokenNeedsItsIssuerAudienceSubjectAndTime(t *testing.T) {
	simulate(t, func(t *testing.T, r *fixture) {
		v, now := r.open(), time.Now().Unix()
		if got := checkToken(v, r.Token("app")); got.Holders[0].Subject != "app" || time.Until(got.Expires) != 24*time.Hour || got.Holders[0].Provider.Issuer != issuer {
			t.Errorf("got %+v", got)
		}
		for _, c := range []struct {
			claim string
			value any
			want  error
		}{
			{"iss", issuer + "/", errIssuer},
			{"iss", nil, errIssuer},
			{"aud", "billing", errAudience},
			{"aud", nil, errAudience},
			{"aud", []string{"billing", testbed.Audience}, nil},
			{"sub", "", errNoSubject},
			{"exp", nil, errNoExpiry},
			{"exp", now, errExpired},
			{"exp", "tomorrow", errUnreadable},
			{"nbf", now + 60, nil},
			{"nbf", now + 61, errNotYetValid},
		} {
			claims := r.Claims("app")
			claims[c.claim] = c.value
			if c.value == nil {
				delete(claims, c.claim)
			}
			r.expect(v, r.Sign(claims), c.want)
		}
	})
}

func TestATokenCannotSupplyItsOwnKeyOrBeUnsigned(t *testing.T) {
	simulate(t, func(t *testing.T, r *fixture) {
		v, claims, parts := r.open(), r.Claims("app"), strings.Split(r.Token("app"), ".")
		own, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		testbed.Must(t, err)
		pointing := (&jose.SignerOptions{EmbedJWK: true}).WithHeader("jku", "https://elsewhere.test/keys").WithHeader("x5u", "https://elsewhere.test/chain")
		for token, want := range map[string]error{
			"":      errUnreadable,
			"a.b.c": errUnreadable,
			base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + parts[1] + ".":            errUnreadable,
			testbed.SignToken(t, jose.SigningKey{Algorithm: jose.HS256, Key: make([]byte, 32)}, nil, claims): errUnreadable,
			testbed.SignToken(t, jose.SigningKey{Algorithm: jose.ES256, Key: own}, pointing, claims):         errSignature,
			parts[0] + "." + strings.Split(r.Token("admin"), ".")[1] + "." + parts[2]:                        errSignature,
			parts[0] + "." + parts[1] + ".": errSignature,
		} {
			r.expect(v, token, want)
		}
	})
}

func TestOnlyStrongPublicSigningKeysAreUsedAndOthersAreIgnored(t *testing.T) {
	simulate(t, func(t *testing.T, r *fixture) {
		curve, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
		testbed.Must(t, err)
		weak, err := rsa.GenerateKey(rand.Reader, 1024)
		testbed.Must(t, err)
		public, edwards, err := ed25519.GenerateKey(rand.Reader)
		testbed.Must(t, err)
		set, err := json.Marshal(testbed.Object{"keys": []any{
			testbed.Object{"kty": "AKP", "kid": "novel"},
			jose.JSONWebKey{KeyID: "curve", Key: curve.Public()},
			jose.JSONWebKey{KeyID: "edwards", Key: public},
			jose.JSONWebKey{KeyID: "weak", Key: weak.Public()},
			jose.JSONWebKey{KeyID: "sealing", Key: public, Use: "enc"},
			jose.JSONWebKey{KeyID: "leaked", Key: edwards},
			jose.JSONWebKey{KeyID: "bound", Key: public, Algorithm: "RS256"},
		}})
		testbed.Must(t, err)
		r.serve(testbed.KeysPath, string(set))
		v := r.open()
		for _, c := range []struct {
			id        string
			algorithm jose.SignatureAlgorithm
			key       any
			want      error
		}{
			{"curve", jose.ES384, curve, nil},
			{"edwards", jose.EdDSA, edwards, nil},
			{"", jose.EdDSA, edwards, nil},
			{"weak", jose.RS256, weak, errSignature},
			{"sealing", jose.EdDSA, edwards, errSignature},
			{"leaked", jose.EdDSA, edwards, errSignature},
			{"bound", jose.EdDSA, edwards, errSignature},
		} {
			key := jose.SigningKey{Algorithm: c.algorithm, Key: jose.JSONWebKey{KeyID: c.id, Key: c.key}}
			r.expect(v, testbed.SignToken(t, key, nil, r.Claims("app")), c.want)
		}
	})
}

func TestProvidersOfOneIssuerShareKeysAndEachAcceptsItsOwnAudience(t *testing.T) {
	simulate(t, func(t *testing.T, r *fixture) {
		v := r.keyring.Open(r.trust("orders", "billing"))
		for _, audiences := range []string{"orders", "billing", "billing orders"} {
			var names []string
			for _, p := range checkToken(v, r.Sign(testbed.With(r.Claims("app"), testbed.Object{"aud": strings.Fields(audiences)}))).Holders {
				names = append(names, p.Provider.Name)
			}
			if strings.Join(names, " ") != audiences {
				t.Errorf("%q vouch for a token for %s", names, audiences)
			}
		}
		if fetches := r.Requests(testbed.KeysPath); fetches != 1 {
			t.Errorf("%d fetches", fetches)
		}
	})
}

func TestEachProviderReadsTheClaimsThatItNames(t *testing.T) {
	simulate(t, func(t *testing.T, r *fixture) {
		trust := r.trust("clients", "people")
		trust[0].AudienceClaim, trust[0].SubjectClaim = "scope", "client_id"
		v := r.keyring.Open(trust)
		for _, c := range []struct {
			claims  testbed.Object
			holders string
			err     error
		}{
			{testbed.Object{"scope": "read clients", "client_id": "app"}, "clients:app", nil},
			{testbed.Object{"scope": []any{1, testbed.Object{}, "clients"}, "client_id": "app"}, "clients:app", nil},
			{testbed.Object{"scope": "clients", "client_id": "app", "aud": "people", "sub": "ann"}, "clients:app people:ann", nil},
			{testbed.Object{"scope": "clients", "aud": "people", "sub": "ann"}, "people:ann", nil},
			{testbed.Object{"scope": "clients", "sub": "app"}, "", errNoSubject},
			{testbed.Object{"scope": "clients", "client_id": []string{"app"}}, "", errNoSubject},
			{testbed.Object{"scope": "clients.read", "client_id": "app"}, "", errAudience},
			{testbed.Object{"aud": "clients", "client_id": "app"}, "", errAudience},
			{testbed.Object{"aud": "other people", "sub": "ann"}, "", errAudience},
		} {
			got := checkToken(v, r.Sign(testbed.With(c.claims, testbed.Object{"iss": issuer, "exp": time.Now().Add(time.Hour).Unix()})))
			var holders []string
			for _, holder := range got.Holders {
				holders = append(holders, holder.Provider.Name+":"+holder.Subject)
			}
			if strings.Join(holders, " ") != c.holders || !errors.Is(got.Err, c.err) {
				t.Errorf("%v: got %q, %v", c.claims, holders, got.Err)
			}
		}
	})
}
