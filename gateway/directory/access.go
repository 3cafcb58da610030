package directory

import (
	"crypto/sha256"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/filter/auth"
	"github.com/headgate/headgate/gateway/msk"
	"github.com/headgate/headgate/gateway/oidc"
	"github.com/headgate/headgate/internal/secret"
)

// Access is how the gateway reaches a cluster, with its secrets read.
type Access struct {
	Bootstrap []string
	// Identity and tls are nil if the cluster uses no SASL or no TLS.
	tls      *brokerTLS
	Identity sasl.Mechanism
	// Key is equal for two accesses exactly when they are interchangeable.
	Key [sha256.Size]byte

	// tokens is the Identity, if that is one whose token has to be fetched.
	tokens *oidc.Identity
}

// NewAccess reads the secrets that spec refers to.
func NewAccess(spec *api.Cluster, read secret.Reader) (*Access, error) {
	a := &Access{Bootstrap: spec.GetBootstrap()}
	secrets, oauth := secret.NewBundle("the cluster", read), spec.GetSasl().GetOauth()
	region := msk.Region(spec.GetSasl().GetAws().GetRegion())
	secrets.AddSettings(a.Bootstrap, spec.GetSasl().GetMechanism(), spec.GetSasl().GetUsername())
	secrets.AddSettings(oauth.GetTokenUrl(), oauth.GetClientId(), oauth.GetScope(), oauth.GetAudience(), oauth.GetExtensions(), region)
	tlsConfig := secrets.TLS(spec.GetTls())
	password := secrets.Read("sasl.password", spec.GetSasl().GetPassword())
	clientSecret, providerCA := secrets.Read("sasl.oauth.clientSecret", oauth.GetClientSecret()), secrets.Read("sasl.oauth.ca", oauth.GetCa())
	a.Key = secrets.Key()

	err := secrets.Err()
	if err == nil && tlsConfig != nil {
		a.tls, err = newBrokerTLS(spec.GetTls(), tlsConfig, read)
	}
	switch login := spec.GetSasl(); {
	case err != nil || login == nil:
	case oauth != nil:
		var grant *oidc.Grant
		grant, err = oidc.NewGrant(oauth, clientSecret, providerCA)
		a.tokens = oidc.NewIdentity(grant, oauth.GetExtensions())
		a.Identity = a.tokens
	case region != "":
		a.tokens = oidc.NewIdentity(region, nil)
		a.Identity = a.tokens
	default:
		a.Identity, err = auth.NewIdentity(login.GetMechanism(), login.GetUsername(), password)
	}
	if err != nil {
		return nil, err
	}
	return a, nil
}
