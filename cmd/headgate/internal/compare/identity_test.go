package compare_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate/headgate/cmd/headgate/internal/compare"
)

func TestAChangeOfIdentitiesIsReportedByItsEffects(t *testing.T) {
	const clientCA = ", clientCa: {env: CA}"
	before := strings.NewReplacer(
		"groups:\n", "identityProviders:\n  partners: {issuer: \"https://a.example\", audience: kafka}\ngroups:\n",
		"bind:", "tls: {cert: {file: c}, key: {file: k}"+clientCA+"}, bind:",
		"[{username: f,", "[{token: {provider: partners, subject: app}}, {certificate: {dns: app.example}}, {username: f,",
		"{bootstrap: [kafka-1:9092]}", `{bootstrap: [kafka-1:9092], sasl: {mechanism: OAUTHBEARER, oauth: `+
			`{tokenUrl: "https://a.example/token", clientId: g, clientSecret: {env: S}, extensions: {pool: one}}}}`,
	).Replace(old)
	for name, c := range map[string]struct {
		edits lines
		want  compare.Report
	}{
		"none": {},
		"another token subject": {lines{"subject: app", "subject: web"}, compare.Report{
			Changes:     lines{`feed gains the credential token subject "web" of partners`},
			LosesAccess: lines{`feed authenticating as token subject "app" of partners, which is removed`},
		}},
		"another audience": {lines{"audience: kafka", "audience: events"}, compare.Report{
			Changes:     lines{"identity provider partners: audience goes from kafka to events"},
			LosesAccess: lines{"clients with tokens of partners for the old issuer, audience and claims"},
		}},
		"a certificate as well": {lines{"username: f", `username: f, certificate: {uri: "urn:f"}`}, compare.Report{
			LosesAccess: lines{`feed authenticating as "f" without certificate uri "urn:f"`},
		}},
		"no clientCa": {lines{clientCA, ""}, compare.Report{
			Changes:     lines{"tls.clientCa.env goes from CA to unset"},
			Drains:      lines{"external/public is replaced: tls.clientCa is turned off"},
			LosesAccess: lines{`feed authenticating as certificate dns "app.example", where no certificate is checked`},
		}},
		"no authentication": {lines{"bind:", "signIn: none, subscription: acme, bind:"}, compare.Report{
			LosesAccess: lines{"every client, since signIn goes from gateway to none", "feed, which is no longer admitted"},
		}},
		"an extension": {lines{"pool: one", "pool: two"}, compare.Report{
			Changes: lines{"cluster main: sasl.oauth.extensions.pool goes from one to two"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, report(t, before, strings.NewReplacer(c.edits...).Replace(before), "")); diff != "" {
				t.Error(diff)
			}
		})
	}
}
