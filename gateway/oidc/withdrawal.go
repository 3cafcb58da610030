package oidc

import (
	"crypto"

	"github.com/go-jose/go-jose/v4"

	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/policy"
)

// keySet holds the keys of a provider's last answer.
type keySet map[auth.SigningKey]struct{}

// signingKeyOf is the key's thumbprint (RFC 7638), since a provider may give a new key an old one's id.
func signingKeyOf(key *jose.JSONWebKey) (thumbprint auth.SigningKey) {
	digest, _ := key.Thumbprint(crypto.SHA256) // it fails only for kinds of key that verify nothing
	copy(thumbprint[:], digest)
	return thumbprint
}

// publish takes the keys of a successful fetch, and reports whether open connections may have lost theirs.
func (s *keySource) publish(keys []jose.JSONWebKey) (withdrawn bool) {
	next := keySet{}
	for i := range keys {
		next[signingKeyOf(&keys[i])] = struct{}{}
	}
	before := s.published.Swap(&next)
	if before == nil { // connections outlive a change of jwksUrl or ca, which makes a new source
		return true
	}
	for key := range *before {
		if _, kept := next[key]; !kept {
			return true
		}
	}
	return false
}

// Withdrawn reports whether the provider has answered without that key. It takes no lock.
func (v *Verifier) Withdrawn(provider policy.Provider, key auth.SigningKey) bool {
	if v == nil {
		return false
	}
	for _, p := range v.byIssuer[provider.Issuer] {
		published := p.source.published.Load()
		if p.Provider == provider && published != nil {
			_, listed := (*published)[key]
			return !listed
		}
	}
	return false
}
