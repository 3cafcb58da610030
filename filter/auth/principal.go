package auth

import (
	"net/netip"
	"time"

	"github.com/headgate/headgate/filter/reason"
	"github.com/headgate/headgate/policy"
)

// Why a credential that was valid no longer is.
var (
	ErrCredentialRemoved = reason.Errorf("credential_removed", "the credential has been changed or removed")
	ErrCredentialExpired = reason.Errorf("credential_expired", "the credential has expired")
	ErrTokenExpired      = reason.Errorf("token_expired", "the token has expired, and the client has not renewed it")
	ErrKeyWithdrawn      = reason.Errorf("key_withdrawn", "the identity provider no longer publishes the key that signed the token")

	errAddressNotAllowed = reason.Errorf("address_not_allowed", "the address is outside the subscription's allowFrom")
	errWrongCertificate  = reason.Errorf("wrong_certificate", "the credential needs a certificate that the client has not shown")
)

// Conditions are what a credential is checked under. The policy and the time may differ from one call to the next.
type Conditions struct {
	Policy  *policy.Policy
	Address netip.Addr
	// Certificate is zero unless the client has shown one in its TLS handshake.
	Certificate policy.Certificate
	Now         time.Time
}

// Principal is a client that has authenticated.
type Principal struct {
	Credential *policy.Credential
	// Mechanism is empty if the client has used no SASL.
	Mechanism string
	// Expires is when the client must have authenticated again. It is zero if it never has to.
	Expires time.Time
	// Key is zero unless the client has shown a token.
	Key SigningKey
}

// Recheck replaces the principal's credential with the current policy's, or says why that policy does not admit the client.
func (p *Principal) Recheck(c Conditions) error {
	current := c.Policy.Successor(p.Credential)
	switch {
	case current == nil:
		return ErrCredentialRemoved
	case !current.AllowsCertificate(c.Certificate), c.Policy.NeedsCertificate && !c.Certificate.Present():
		return errWrongCertificate
	case current.Expired(c.Now):
		return ErrCredentialExpired
	case len(current.Subscription.AllowFrom) > 0 && !current.Subscription.AllowFrom.Contains(c.Address):
		return errAddressNotAllowed
	}
	p.Credential = current
	return nil
}

// KeyWithdrawn reports whether the principal's token was signed with a key that its provider no longer publishes.
func (p *Principal) KeyWithdrawn(checker Checker) bool {
	return p.Key != SigningKey{} && checker.KeyWithdrawn(p.Credential.Provider(), p.Key)
}
