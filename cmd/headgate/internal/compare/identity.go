package compare

import (
	"google.golang.org/protobuf/proto"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

func (c *comparison) compareAuthentication(old, next *api.Policy) {
	switch from, to := config.AuthenticationOf(old), config.AuthenticationOf(next); {
	case from != to:
		c.losesAccess("every client, since signIn goes from %s to %s", from, to)
		if from == policy.AtBroker || to == policy.AtBroker {
			c.losesOffsets("consumers on %s, unless their ids are kept: only signIn: broker stores groups with no prefix", c.listener)
		}
	case old.GetSubscription() != next.GetSubscription():
		c.change("every client becomes %s", next.GetSubscription())
		if to == policy.NoAuthentication {
			c.losesOffsets("%s, whose clients become %s: groups stored as hg.%[1]s.ID would be looked up as hg.%[2]s.ID", old.GetSubscription(), next.GetSubscription())
		}
	}
	had, has := old.GetIdentityProviders(), next.GetIdentityProviders()
	for _, name := range namesIn(had, has) {
		before, after := had[name], has[name]
		if before == nil || after == nil {
			continue // the credentials that name it were added or removed, which is reported for them
		}
		c.compareSettings("identity provider "+name+": ", before, after)
		if policy.ProviderOf(name, before) != policy.ProviderOf(name, after) {
			c.losesAccess("clients with tokens of %s for the old issuer, audience and claims", name)
		}
	}
}

// compareCertificates compares the client certificate that a password or a token requires as well.
func (c *comparison) compareCertificates(name string, old, next *api.Credential) {
	switch who := config.CredentialName(old); {
	case config.IsCertificateAlone(old) || proto.Equal(old.GetCertificate(), next.GetCertificate()):
	case next.GetCertificate() == nil:
		c.change("%s authenticating as %s no longer needs a certificate", name, who)
	default:
		c.losesAccess("%s authenticating as %s without %s", name, who, config.CertificateName(next.GetCertificate()))
	}
}

// findUncheckedCertificates finds the credentials that are still in the file, and that this listener can no longer check.
func (c *comparison) findUncheckedCertificates(name string, before, after *api.PolicySubscription) {
	written, checked := byName(c.next.Written.GetSubscriptions()[name].GetCredentials()), byName(after.GetCredentials())
	for _, credential := range before.GetCredentials() {
		if who := config.CredentialName(credential); written[who].GetCertificate() != nil && checked[who] == nil {
			c.losesAccess("%s authenticating as %s, where no certificate is checked", name, who)
		}
	}
}

func byName[C config.Credential](credentials []C) map[string]C {
	named := make(map[string]C, len(credentials))
	for _, credential := range credentials {
		named[config.CredentialName(credential)] = credential
	}
	return named
}
