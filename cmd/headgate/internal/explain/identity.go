package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

// authenticationMethods says how a listener's clients authenticate.
func authenticationMethods(spec *api.Policy) []string {
	switch config.AuthenticationOf(spec) {
	case policy.AtBroker:
		return []string{"at the broker, whose own users and ACLs decide; names and ids are unchanged, and admin requests pass"}
	case policy.NoAuthentication:
		return []string{"none: every client is " + spec.GetSubscription()}
	}
	lines := []string{"SASL " + strings.Join(policy.Mechanisms, ", ")}
	for _, name := range slices.Sorted(maps.Keys(spec.GetIdentityProviders())) {
		provider := policy.ProviderOf(name, spec.GetIdentityProviders()[name])
		lines = append(lines, fmt.Sprintf("SASL %s with tokens of %s: issuer %q, audience %q in %s, subject in %s",
			policy.OAuthBearer, name, provider.Issuer, provider.Audience, provider.AudienceClaim, provider.SubjectClaim))
	}
	for _, subscription := range spec.GetSubscriptions() {
		if slices.ContainsFunc(subscription.GetCredentials(), func(c *api.PolicyCredential) bool { return config.IsCertificateAlone(c) }) {
			return append(lines, "no SASL for a certificate that is a credential by itself")
		}
	}
	return lines
}

// describeCredentials says which credentials a subscription's clients authenticate with.
func describeCredentials(spec *api.Policy, credentials []*api.PolicyCredential) string {
	switch {
	case config.AuthenticationOf(spec) == policy.AtBroker:
		return "whose limits and quotas each of the broker's users gets"
	case config.AuthenticationOf(spec) == policy.NoAuthentication:
		return "with no authentication"
	case len(credentials) == 0:
		return "which has no credentials for this listener and so cannot authenticate"
	}
	users := make([]string, len(credentials))
	for i, credential := range credentials {
		users[i] = config.CredentialName(credential)
		if credential.GetCertificate() != nil && !config.IsCertificateAlone(credential) {
			users[i] += " with " + config.CertificateName(credential.GetCertificate())
		}
		if expires := credential.GetExpires(); expires != nil {
			users[i] += " until " + expires.AsTime().Format(time.RFC3339)
		}
	}
	return "authenticating as " + strings.Join(users, " or ")
}
