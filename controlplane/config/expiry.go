package config

import (
	"crypto/x509"
	"fmt"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/internal/certs"
	"github.com/headgate/headgate/internal/expiry"
)

// Expiries lists every certificate and credential that the gateways use and that expires, however far in the future. Each is
// listed once.
func (c *Config) Expiries() []expiry.Item {
	list := expiryList{config: c, listed: map[[2]string]bool{}}
	var policies []*api.Policy
	for _, group := range c.Groups {
		policies = append(policies, group.Policies()...)
		list.addClientTLS("the ledger of group "+group.Name, group.Ledger.GetTls())
		for _, listener := range group.Listeners {
			list.addListener(listener)
		}
	}
	return append(list.items, expiry.OfCredentials(policies, func(subscription string, credential *api.PolicyCredential) string {
		return fmt.Sprintf("the credential %s of subscription %s", CredentialName(credential), subscription)
	})...)
}

type expiryList struct {
	config *Config
	items  []expiry.Item
	listed map[[2]string]bool // by kind and owner, since listeners share clusters, registries and providers
}

// markListed reports whether this is the first call for that kind and owner.
func (e *expiryList) markListed(kind, owner string) bool {
	key := [2]string{kind, owner}
	first := !e.listed[key]
	e.listed[key] = true
	return first
}

func (e *expiryList) addListener(listener *Listener) {
	policy := listener.Policy
	e.addChain(expiry.ListenerCertificate, "the certificate of listener "+policy.GetListener(), listener.TLS.GetCert())
	e.addBundle("the clients of listener "+policy.GetListener(), listener.TLS.GetClientCa())
	e.addClientTLS("cluster "+listener.ClusterName, policy.GetCluster().GetTls())
	e.addBundle("the token endpoint of cluster "+listener.ClusterName, policy.GetCluster().GetSasl().GetOauth().GetCa())
	for _, name := range sortedNames(policy.GetIdentityProviders()) {
		e.addBundle("identity provider "+name, policy.GetIdentityProviders()[name].GetCa())
	}
	for _, name := range sortedNames(policy.GetRegistries()) {
		registry := policy.GetRegistries()[name]
		e.addClientTLS("registry "+name, registry)
		e.addBundle("the token endpoint of registry "+name, registry.GetOauth().GetCa())
	}
}

// clientTLS is the settings with which gateways connect to a server.
type clientTLS interface {
	GetCa() *api.Secret
	GetCert() *api.Secret
}

func (e *expiryList) addClientTLS(server string, settings clientTLS) {
	e.addBundle(server, settings.GetCa())
	e.addChain(expiry.ClientCertificate, "the gateways' certificate for "+server, settings.GetCert())
}

func (e *expiryList) addChain(kind, name string, ref *api.Secret) {
	first := e.markListed(kind, name)
	if first {
		e.items = append(e.items, expiry.OfChain(kind, name, e.certificates(ref))...)
	}
}

func (e *expiryList) addBundle(owner string, ref *api.Secret) {
	first := e.markListed(expiry.Authority, owner)
	if first {
		e.items = append(e.items, expiry.OfBundle(expiry.Authority, owner, e.certificates(ref))...)
	}
}

func (e *expiryList) certificates(ref *api.Secret) []*x509.Certificate {
	return certs.Parse(certs.NormalizePEM(e.config.Secret(ref)))
}
