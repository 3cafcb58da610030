package policy

import (
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/headgate/headgate/api"
)

// Cluster is an immutable snapshot of what the directory knows about a cluster.
type Cluster struct {
	ID string
	// Brokers are the live ones, in order of id.
	Brokers []Broker
	// Departed are the brokers that the cluster no longer lists, as they were last listed.
	Departed []Broker
	// Topics gives each topic's id, which is zero before Kafka 2.8.
	Topics map[string]TopicID
	// Partitions has each topic's partition count, and AllPartitions is their sum.
	Partitions    map[string]int
	AllPartitions int
	// Versions holds, by API key, the versions that every broker accepts.
	Versions map[int16]VersionRange
	// TransactionVersion is the finalized level of the feature transaction.version, as of FeaturesEpoch.
	TransactionVersion int16
	FeaturesEpoch      int64
}

// Broker is a real broker.
type Broker struct {
	ID   int32
	Host string
	Port int32
	Rack string
	// Address is where the gateway last reached it. It is invalid while the broker does not answer.
	Address netip.AddrPort
	// Certificate is the one that the broker presented at that address. It is zero without TLS.
	Certificate BrokerCertificate
}

// BrokerCertificate is a certificate that the directory has verified.
type BrokerCertificate struct {
	// Digest is its SHA-256, in hex.
	Digest string
	// Pinned says that the certificate has the broker's name in a form that Envoy may not match, such as the common name. A
	// client's broker connection then verifies the digest instead of the name.
	Pinned bool
}

// VersionRange is an inclusive range of one API's versions.
type VersionRange struct{ Min, Max int16 }

// Contains reports whether version is in the range.
func (r VersionRange) Contains(version int16) bool { return r.Min <= version && version <= r.Max }

// Overlap returns the versions that both ranges hold, if there are any.
func (r VersionRange) Overlap(other VersionRange) (VersionRange, bool) {
	both := VersionRange{max(r.Min, other.Min), min(r.Max, other.Max)}
	return both, both.Min <= both.Max
}

func checkCluster(spec *api.Cluster, at location) {
	if len(spec.GetBootstrap()) == 0 {
		at.at("bootstrap").report("the cluster needs a bootstrap broker, as in bootstrap: [kafka-1:9092]")
	}
	for i, address := range spec.GetBootstrap() {
		if !isHostPort(address) {
			at.at("bootstrap").index(i).report("%q is not a host and port; write one broker to an entry, as kafka-1:9092", address)
		}
	}
	checkKeyPair(spec.GetTls(), at.at("tls"))
	checkClusterSASL(spec, at)
}

func checkClusterSASL(spec *api.Cluster, at location) {
	switch sasl := spec.GetSasl(); {
	case sasl == nil:
	case sasl.GetAws() != nil:
		checkAWS(spec, at.at("sasl", "aws"))
	case sasl.GetMechanism() == "AWS_MSK_IAM": // as in a Java client's properties
		at.at("sasl", "mechanism").report("for Amazon MSK with IAM, write mechanism: %s and aws: {region: REGION}", OAuthBearer)
	case sasl.GetMechanism() == OAuthBearer:
		checkClientCredentials(sasl, at.at("sasl"))
	case sasl.GetOauth() != nil:
		at.at("sasl", "oauth").report("this goes only with mechanism: %s", OAuthBearer)
	default:
		if !slices.Contains(Mechanisms, sasl.GetMechanism()) {
			at.at("sasl", "mechanism").report("%q is not a mechanism; use one of %s, %s", sasl.GetMechanism(), strings.Join(Mechanisms, ", "), OAuthBearer)
		}
		if sasl.GetUsername() == "" || sasl.GetPassword() == nil {
			at.at("sasl").report("SASL needs a username and a password")
		}
	}
}

func checkKeyPair(tls *api.ClusterTls, at location) {
	if (tls.GetCert() == nil) != (tls.GetKey() == nil) {
		at.report("mutual TLS needs both cert and key")
	}
}

var awsRegion = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)

func checkAWS(spec *api.Cluster, at location) {
	sasl := spec.GetSasl()
	if sasl.GetMechanism() != OAuthBearer || sasl.GetUsername() != "" || sasl.GetPassword() != nil || sasl.GetOauth() != nil {
		at.report("this goes only with mechanism: %s, and with no username, password or oauth", OAuthBearer)
	}
	switch region := sasl.GetAws().GetRegion(); {
	case region == "":
		at.report("add the cluster's region, as in region: eu-west-1")
	case !awsRegion.MatchString(region):
		at.at("region").report("%q is not a region; write one such as eu-west-1, with no letter for a zone", region)
	}
	if spec.GetTls() == nil {
		at.report("MSK takes IAM only over TLS, and whoever saw the token could use it; add tls: {} to the cluster")
	}
}

// The forms of a SASL extension (RFC 7628, section 3.1).
var extensionName, extensionValue = regexp.MustCompile(`^[A-Za-z]+$`), regexp.MustCompile(`^[ -~]+$`)

func checkClientCredentials(sasl *api.ClusterSasl, at location) {
	oauth := sasl.GetOauth()
	if sasl.GetUsername() != "" || sasl.GetPassword() != nil || oauth.GetTokenUrl() == "" || oauth.GetClientId() == "" || oauth.GetClientSecret() == nil {
		at.report("%s needs oauth with a tokenUrl, a clientId and a clientSecret, or else aws, and takes no username or password", OAuthBearer)
	}
	if oauth.GetTokenUrl() != "" {
		checkURL(oauth.GetTokenUrl(), at.at("oauth", "tokenUrl"))
	}
	for _, name := range slices.Sorted(maps.Keys(oauth.GetExtensions())) {
		if name == "auth" || !extensionName.MatchString(name) || !extensionValue.MatchString(oauth.GetExtensions()[name]) {
			at.at("oauth", "extensions", name).report("an extension's name is letters alone and not auth, and its value printable ASCII")
		}
	}
}
