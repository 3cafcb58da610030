package oidc

import (
	"encoding/base64"
	"runtime"
	"strings"
	"testing"
)

func FuzzATokenThatItsProviderDidNotSignIsRefusedWithinABudget(f *testing.F) {
	// The fixed part covers fetching the provider's keys again.
	const fixedBudget, budgetPerByte = 1 << 20, 1024
	claims := []byte(`{"iss":"` + issuer + `","aud":"kafka","sub":"app","exp":4000000000}`)
	for _, header := range []string{
		`{"alg":"ES256"}`, `{"alg":"RS256","kid":"new"}`, `{"alg":"none"}`, `{"alg":"EdDSA","crit":["b64"],"b64":false}`,
		`{"alg":"ES256","jwk":{"kty":"EC","crv":"P-256","x":"","y":""},"x5c":["AAAA"]}`,
		`{"alg":"ES256","x":` + strings.Repeat("[", 4000) + strings.Repeat("]", 4000) + `}`,
	} {
		f.Add([]byte(header), claims, make([]byte, 64))
	}
	f.Fuzz(func(t *testing.T, header, claims, signature []byte) {
		encode := base64.RawURLEncoding.EncodeToString
		token := encode(header) + "." + encode(claims) + "." + encode(signature)
		simulateAlone(t, func(t *testing.T, r *fixture) {
			v := r.keyring.Open(r.trust("kafka"))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			got := checkToken(v, token)
			runtime.ReadMemStats(&after)
			if allocated := int(after.TotalAlloc - before.TotalAlloc); got.Err == nil || got.Holders != nil || allocated > fixedBudget+budgetPerByte*len(token) {
				t.Errorf("got %+v, with %d bytes allocated", got, allocated)
			}
		})
	})
}
