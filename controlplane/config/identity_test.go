package config_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/internal/testbed"
	"github.com/headgate/headgate/policy"
)

const (
	credentialLine   = "- {username: acme, password: " + passwordRef + "}"
	inCredentials    = "\n      "
	providers        = "identityProviders:\n  partners: {issuer: \"https://login.example.com\", audience: kafka}\ngroups:"
	tokenLine        = "- {token: {provider: partners, subject: app}}"
	mutualTLS        = "tls: {cert: {file: gateway.pem}, key: {file: gateway.key}, clientCa: {file: other.pem}}"
	noAuthentication = "signIn: none" + inListener + "subscription: acme"
)

func TestACredentialThatLacksAPartIsNeverTakenForACertificateAlone(t *testing.T) {
	const certificate = "certificate: {dns: app.example}} #!"
	newFolder(t).rejects(t, []change{
		{"no password", credentialLine, "- {username: acme, " + certificate, "has no password"},
		{"no username", credentialLine, "- {password: " + passwordRef + ", " + certificate, "username: is missing"},
		{"an empty username", credentialLine, `- {username: "", password: ` + passwordRef + ", " + certificate, "cannot be empty"},
		{"an unreadable token", credentialLine, "- {token: app, " + certificate, "token"},
		{"an empty certificate", passwordRef + "}", passwordRef + ", certificate: {}} #!", "by its subject, uri or dns"},
		{"a null certificate", passwordRef + "}", passwordRef + ", certificate: } #!", "certificate"},
		{"two names", credentialLine, "- {certificate: {dns: a.example, uri: \"urn:a\"}} #!", "cannot be combined with dns"},
		{"a loose subject", credentialLine, `- {certificate: {subject: "O = Acme, CN = app"}} #!`, "RFC 2253"},
		{"an unknown provider", credentialLine, tokenLine + " #!", `there is no identity provider "partners"`},
	})
}

func TestProvidersAndAuthenticationSettingsThatWouldBeUnsafeAreRejected(t *testing.T) {
	provider := func(settings string) string { return "identityProviders:\n  partners: {" + settings + "} #!\ngroups:" }
	oauth := func(settings string) string { return bootstrapLine + "\n    sasl: {" + settings + "} #!" }
	const client = "clientId: headgate, clientSecret: " + passwordRef
	newFolder(t).rejects(t, []change{
		{"no audience", "groups:", provider(`issuer: "https://a.example"`), "add the audience"},
		{"the issuer for an audience", "groups:", provider(`issuer: "https://a.example", audience: a, audienceClaim: iss`), "has the same iss"},
		{"IAM in the clear", bootstrapLine, oauth("mechanism: OAUTHBEARER, aws: {region: eu-west-1}"), "only over TLS"},
		{"IAM with no region", bootstrapLine, oauth("mechanism: OAUTHBEARER, aws: {}") + "\n    tls: {}", "add the cluster's region"},
		{"IAM with a zone", bootstrapLine, oauth("mechanism: OAUTHBEARER, aws: {region: eu-west-1a}") + "\n    tls: {}", `"eu-west-1a" is not a region`},
		{"IAM as Java names it", bootstrapLine, oauth("mechanism: AWS_MSK_IAM") + "\n    tls: {}", "write mechanism: OAUTHBEARER and aws"},
		{"IAM with PLAIN", bootstrapLine, oauth("mechanism: PLAIN, aws: {region: eu-west-1}") + "\n    tls: {}", "only with mechanism: OAUTHBEARER"},
		{"an issuer in the clear", "groups:", provider(`issuer: "http://a.example", audience: kafka`), "must use https"},
		{"keys in the clear", "groups:", provider(`issuer: a, audience: kafka, jwksUrl: "http://a.example/keys"`), "must use https"},
		{"a password in a URL", "groups:", provider(`issuer: "https://me:` + password + `@a.example", audience: kafka`), "no user or password"},
		{"a missing ca", "groups:", provider(`issuer: "https://a.example", audience: kafka, ca: {file: gone.pem}`), "there is no file"},
		{"an unknown signIn", bindLine, bindLine + inListener + "signIn: nobody #!", "use gateway, broker or none"},
		{"no subscription", bindLine, bindLine + inListener + "signIn: broker #!", "add subscription"},
		{"no signIn", bindLine, bindLine + inListener + "subscription: acme #!", "only a listener with signIn"},
		{"an unknown subscription", bindLine, bindLine + inListener + noAuthentication + "e #!", `did you mean "acme"?`},
		{"none beyond loopback", bindLine, "bind: 0.0.0.0:9192" + inListener + gatewayTLS + inListener + "subscription: acme" + inListener + "signIn: none #!", "anyone who can reach"},
		{"none behind a proxy", bindLine, bindLine + inListener + "proxyProtocol: {trusted: [127.0.0.1]}" + inListener + "subscription: acme" + inListener + "signIn: none #!", "anyone who can reach"},
		{"no token endpoint", bootstrapLine, oauth("mechanism: OAUTHBEARER"), "needs oauth with a tokenUrl"},
		{"a secret in the clear", bootstrapLine, oauth(`mechanism: OAUTHBEARER, oauth: {tokenUrl: "http://a.example", ` + client + "}"), "must use https"},
		{"oauth with a password's mechanism", bootstrapLine, oauth(`mechanism: PLAIN, oauth: {tokenUrl: "https://a.example", ` + client + "}"), "only with mechanism"},
		{"an extension for the token", bootstrapLine, oauth(`mechanism: OAUTHBEARER, oauth: {tokenUrl: "https://a.example", extensions: {auth: x}, ` + client + "}"), "not auth"},
	})
}

func TestAPublicListenerMaySkipAuthenticationWithClientCAOrAllowFrom(t *testing.T) {
	f, open := newFolder(t), "bind: 0.0.0.0:9192"+inListener+noAuthentication+inListener
	for _, text := range []string{
		edited(t, bindLine, open+mutualTLS, credentialLine, "[]"),
		edited(t, bindLine, open+gatewayTLS, credentialLine, "[]", lastLine, lastLine+"\n    allowFrom: [0.0.0.0/0]"),
	} {
		expect(t, text, f.load(t, text).Warnings)
	}
}

func TestEachListenerGetsOnlyTheCredentialsAndProvidersThatItCanUse(t *testing.T) {
	listener := func(name, port, settings string) string {
		return inGroup + name + `: {cluster: main, bind: "127.0.0.1:` + port + `", sidecar: {broker: "127.0.0.1:9092", brokers: "localhost:` + port + `"}, ` + settings + "}"
	}
	loaded := newFolder(t).load(t, edited(t,
		"groups:", providers,
		portsLine, portsLine+listener("mutual", "9292", mutualTLS)+listener("open", "9392", "signIn: none, subscription: acme"),
		credentialLine, credentialLine+inCredentials+"- {token: {provider: partners, subject: app}, certificate: {dns: app.example}}",
		lastLine, lastLine+"\n  rival: {consume: [orders]}"))
	for name, want := range map[string]struct {
		credentials, providers int
		subscriptions          []string
	}{
		"public": {1, 0, []string{"acme", "rival"}},
		"mutual": {2, 1, []string{"acme", "rival"}},
		"open":   {0, 0, []string{"acme"}},
	} {
		l, err := loaded.Listener("external/" + name)
		testbed.Must(t, err)
		_, err = policy.Compile(l.Policy)
		testbed.Must(t, err)
		subscriptions := l.Policy.GetSubscriptions()
		if len(subscriptions["acme"].GetCredentials()) != want.credentials || len(l.Policy.GetIdentityProviders()) != want.providers ||
			!slices.Equal(slices.Sorted(maps.Keys(subscriptions)), want.subscriptions) {
			t.Errorf("%s has %v, want %+v", name, l.Policy, want)
		}
	}
}

func TestIdentitiesThatNothingCanUseGiveWarnings(t *testing.T) {
	f := newFolder(t)
	for wantText, edits := range map[string][]string{
		"has tls.clientCa":                  {credentialLine, "- {certificate: {dns: app.example}} #!"},
		"no credential names this provider": {"groups:", "identityProviders:\n  partners: {issuer: \"https://a.example\", audience: kafka} #!\ngroups:"},
		"none checks this credential":       {bindLine, bindLine + inListener + noAuthentication, credentialLine, credentialLine + " #!"},
	} {
		text := edited(t, edits...)
		expect(t, text, f.load(t, text).Warnings, wantText)
	}
}

func TestTwoSubscriptionsCannotShareATokenSubjectOrACertificate(t *testing.T) {
	f := newFolder(t)
	for _, line := range []string{tokenLine, "- {certificate: {dns: app.example}}"} {
		text := edited(t, "groups:", providers, credentialLine, line, lastLine, lastLine+"\n  rival:\n    credentials:"+inCredentials+line+" #!")
		expect(t, text, f.loadErrors(t, text), `already used by subscription "acme"`)
	}
}

func TestAHeldBackSubscriptionKeepsOnlyTheTokensAndCertificatesThatItHad(t *testing.T) {
	t.Parallel()
	const certificateLine = "- {certificate: {dns: app.example}}"
	before := []string{"groups:", providers, bindLine, bindLine + inListener + mutualTLS, credentialLine, certificateLine + inCredentials + tokenLine}
	const certificate, token = `certificate dns "app.example"`, `token subject "app" of partners`
	for name, c := range map[string]struct{ edits, remaining []string }{
		"only the error":         {nil, []string{certificate, token}},
		"another token subject":  {[]string{"subject: app", "subject: other"}, []string{certificate}},
		"another certificate":    {[]string{"app.example", "other.example"}, []string{token}},
		"the provider is gone":   {[]string{"partners: {issuer", "others: {issuer"}, []string{certificate}},
		"a certificate as well":  {[]string{"subject: app}", "subject: app}, certificate: {dns: b.example}"}, []string{certificate}},
		"an unreadable one":      {[]string{"subject: app}", "subject: app}, certificate: b.example"}, []string{certificate}},
		"a password is now due":  {[]string{"app.example}", "app.example}, username: app"}, []string{token}},
		"and has no username":    {[]string{"app.example}", "app.example}, password: {file: gone}"}, []string{token}},
		"the broker now decides": {[]string{bindLine, bindLine + inListener + "signIn: broker" + inListener + "subscription: acme"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newFolder(t).watch(t, edited(t, before...))
			w.loads(w.save(edited(t, slices.Concat(before, c.edits, []string{lastLine, "consume: [orders, nothing]"})...)))
			w.checkHeldBack("acme")
			var remaining []string
			for _, credential := range w.policy().GetSubscriptions()["acme"].GetCredentials() {
				remaining = append(remaining, config.CredentialName(credential))
			}
			if !slices.Equal(remaining, c.remaining) || slices.Contains(remaining, token) != (len(w.policy().GetIdentityProviders()) > 0) {
				t.Errorf("it has %q and the providers %v, want %q", remaining, w.policy().GetIdentityProviders(), c.remaining)
			}
			_, err := policy.Compile(w.policy())
			testbed.Must(t, err)
		})
	}
}
