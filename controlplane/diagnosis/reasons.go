package diagnosis

import "strings"

// explanation is an event's reason in an operator's words.
type explanation struct {
	title, advice string
	// showDetail says that the event's detail adds something to the title.
	showDetail bool
}

const (
	noDetail   = false
	withDetail = true
)

// reasons has every reason that the filter gives, which a test checks.
var reasons = map[string]explanation{
	// Authentication.
	"unknown_username": {
		"A username that this listener does not know",
		"It is mistyped, or its subscription is not admitted on this listener. The name is not kept, since it may be a password.", noDetail,
	},
	"suspended": {"Refused while it was suspended", "To restore its access, remove `suspended` from the subscription.", noDetail},
	"wrong_password": {
		"Wrong password",
		"The client has an old or mistyped password. Look for a space or a line end that was copied with it, or make a new one with `headgate credential`.", noDetail,
	},
	"locked":      {"Refused while its username was locked", "The lock has ended. Correct the client that has the wrong password, or it will lock again.", noDetail},
	"max_retries": {"Its failures locked the username", "Correct the client that has the wrong password.", withDetail},
	"backoff": {
		"Too many authentication attempts are waiting out their backoff",
		"Many clients keep failing with this username. Correct their password, or lower `authentication.retryBackoffMs`.", noDetail,
	},
	"failed_sign_ins":    {"Slowed, since authentication from its address keeps failing", "Stop or correct the client that fails. The wait shrinks by itself.", noDetail},
	"credential_expired": {"The credential has expired", "Give the client a new credential, or move this one's `expires`.", noDetail},
	"credential_removed": {"The credential was changed, removed or suspended", "If that was not meant, put it back. If it was replaced, give the client the new one.", noDetail},
	"address_not_allowed": {
		"The address is outside allowFrom",
		"The credential is right. If the address is the partner's, add it to `allowFrom`; if not, replace the credential. If it is your load balancer's, set `proxyProtocol`.", noDetail,
	},
	"wrong_certificate": {
		"The client did not show the certificate that its credential needs",
		"Have it present a certificate with the name that the credential gives, under the listener's `clientCa`.", noDetail,
	},
	"ambiguous_certificate": {"The certificate fits more than one subscription", "Issue a certificate whose names belong to one subscription.", noDetail},
	"bad_token":             {"The token is not valid", "Compare its issuer, audience and key with the identity provider's settings.", withDetail},
	"token_expired":         {"The token has expired", "The client must fetch a new one and authenticate again in time. Check its clock too.", noDetail},
	"key_withdrawn": {
		"The key that signed its token was withdrawn",
		"The identity provider no longer publishes that key. The client must fetch a new token.", noDetail,
	},
	"unknown_token_holder": {"The token is valid, and no credential names its subject", "Add a token credential with that subject to a subscription of this listener.", noDetail},
	"ambiguous_token":      {"The token fits more than one subscription", "Have the provider issue it for one audience.", noDetail},
	"other_principal":      {"The client re-authenticated as someone else", "One connection keeps one identity. Check where the client gets its tokens.", noDetail},
	"provider_down":        {"The identity provider's keys cannot be fetched", "Check that gateways can reach the provider. Clients retry by themselves.", withDetail},
	"refused_by_broker":    {"The broker refused to authenticate the client", "This listener leaves authentication to Kafka, so check the user there.", noDetail},
	"mechanism":            {"A SASL mechanism that this listener does not offer", "Set the client's `sasl.mechanism` to one that `headgate validate` lists for the listener.", noDetail},
	"not_signed_in":        {"The client does not authenticate", "Set its `security.protocol` to `SASL_SSL`, or to `SASL_PLAINTEXT` for a listener without TLS.", withDetail},
	"sasl_order":           {"A SASL request came out of order", "The client's library does not follow Kafka's protocol. Try a newer release.", noDetail},
	"sign_in_limit":        {"Too much was sent before authenticating", "Most often the client speaks TLS, or HTTP, to a plaintext listener. Check its `security.protocol` and port.", withDetail},
	"sign_in_timeout":      {"The client connected and did not authenticate", "A port scan or a health check, or a client that waits for TLS. Check its `security.protocol`.", noDetail},
	"untrusted_proxy":      {"A PROXY header from a peer that is not trusted", "If the peer is your load balancer, add it to the listener's `proxyProtocol.trusted`.", noDetail},

	// Connections.
	"tls_handshake": {
		"The TLS handshake failed",
		"`WRONG_VERSION_NUMBER` is a client without TLS. An `ALERT` or `DECRYPTION_FAILED` most often means that it does not accept the listener's " +
			"certificate. With `CERTIFICATE_VERIFY_FAILED` or `PEER_DID_NOT_RETURN_A_CERTIFICATE`, it needs a valid one under `clientCa`.", withDetail,
	},
	"connection_limit": {
		"At its connection limit",
		"Each client needs one for each broker. Have the partner close idle ones, or raise `connection.perSubLimit` or `perAddressLimit`.", noDetail,
	},
	"churn":           {"Slowed for making many short-lived connections", "The client should keep one producer or consumer open, not make one for each record. Or raise `connection.churnBudget`.", noDetail},
	"kicked":          {"An operator ended the connection", "The audit log says who and why. The client may connect again.", noDetail},
	"grant_withdrawn": {"A topic was withdrawn while it was in use", "If that was not meant, grant it again.", noDetail},
	"cluster_changed": {"The listener now leads to another cluster", "Clients reconnect by themselves.", noDetail},
	"sign_in_changed": {"The listener now authenticates clients in another way", "Clients need settings for its new `signIn`.", noDetail},
	"stalled":         {"A request stopped arriving half way", "Look at the network between the client and the gateway.", noDetail},
	"malformed":       {"The client sent something that the gateway cannot accept", "Check its port and `security.protocol`, and try a newer release of its library.", withDetail},
	"not_offered":     {"A request that the gateway does not offer", "The client ignores the versions that it is offered. Remove its fixed API version, or upgrade it.", withDetail},
	"request_limit":   {"A request is beyond a fixed limit", "Have the client ask for less at once.", withDetail},
	"refused_acks_0":  {"A write with acks=0 was refused", "Such a client gets no response, so its connection is closed instead. With `acks=1` it would see the error.", noDetail},

	// The gateway and the cluster.
	"broker": {"The gateway could not use a broker", "The client is not at fault. Check the cluster, and the gateway's own credentials, with `headgate validate --connect`.", withDetail},
	"broker_acl": {
		"The broker refused the gateway's own user",
		"The client is not at fault. Add the missing ACL in Kafka; `headgate validate` prints all that the gateway needs.", withDetail,
	},
	"handshake_limit": {"Too many connections were waiting to authenticate", "The gateway is being flooded, or is too small. Clients retry by themselves.", noDetail},
	"capacity": {
		"Closed before it authenticated, since the gateway is near its capacity",
		"The gateway is being flooded, or is too small. Clients retry by themselves. For more capacity, raise its limit on open files or add gateways.", noDetail,
	},
	"total_limit": {
		"Refused a connection, since the gateway is full and the subscription has its fair share",
		"Have the partner close idle connections, or raise `connection.totalLimit`. If that is not set, raise the gateway's limit on open files or add gateways.", noDetail,
	},
	"fair_share": {
		"Closed to make room for a subscription with fewer connections",
		"The gateway is full, and this subscription has most. Raise `connection.totalLimit`. If that is not set, raise the gateway's limit on open files or add gateways.", noDetail,
	},
	"unauthenticated_broker_limit": {
		"Too many connections were waiting to authenticate to a broker",
		"The listener is being flooded, or its brokers are slow. Clients retry by themselves. Raise `connection.unauthenticatedBrokerLimit`.", noDetail,
	},
	"hashers_busy": {"Too many passwords were waiting to be checked", "Add gateways or CPUs. SCRAM costs a gateway less than PLAIN.", noDetail},
	"conversion":   {"More records were waiting to be converted than the gateway can take", "Add gateways or CPUs, or set a quota on the topics that have a schema.", noDetail},
	"memory":       {"The memory for partly received requests was used up", "Lower `request.maxSizeBytes`, or raise `requestMemoryBytes` under `budget` and `totalBudget`.", noDetail},

	// Requests.
	"topic_not_granted":          {"Refused a topic that it was not granted", "Correct the name in the client, or add the virtual topic to the subscription's `produce` or `consume`.", withDetail},
	"unknown_topic_id":           {"Refused a topic id that is not known", "The topic was probably recreated or repointed. Clients recover once they refresh their metadata.", noDetail},
	"no_produce_grant":           {"Refused as a producer, since it may only consume", "Add a virtual topic to the subscription's `produce`.", noDetail},
	"api_withheld":               {"Refused a request that clients may not make", "Clients cannot administer the cluster through a gateway. Do it for them, in Kafka.", withDetail},
	"request_too_large":          {"Refused a request that is too large", "Lower the client's `max.request.size` and `batch.size`, or raise `request.maxSizeBytes`.", noDetail},
	"too_many_consumer_groups":   {"Refused one more consumer group", "The client should keep its `group.id`, not make one up at each start. Or raise `broker.maxConsumerGroups`.", noDetail},
	"too_many_transactional_ids": {"Refused one more transactional id", "The client should keep its `transactional.id`. Or raise `broker.maxTransactionalIds`.", noDetail},
	"transaction_too_long":       {"Refused a transaction timeout that is too long", "Lower the client's `transaction.timeout.ms`, or raise `broker.maxTransactionTimeoutMs`.", noDetail},
	"weak_acks":                  {"Refused a write that does not wait for all replicas", "This virtual topic demands it. Set the client's `acks` to `all`.", noDetail},
	"bad_regex":                  {"Refused a topic pattern", "Have the consumer subscribe with a simpler pattern, or by name.", withDetail},

	"batch_too_large": {"Refused a batch that expands too far", "Lower the client's `batch.size`, or raise `request.maxExpandedBytes`.", withDetail},
	"bad_batch":       {"Refused a compressed batch that cannot be read", "The client's library writes batches that brokers could misread. Try a newer release, or another codec.", withDetail},
	"foreign_producer_id": {
		"Refused a write under a producer id that is not its transaction's",
		"A client's library does not do this, unless its transactional id has expired. It may be an attempt on another writer.", withDetail,
	},
	"coordinator_unavailable": {
		"Delayed, since the transaction's coordinator cannot be asked",
		"The client is not at fault, and retries. The gateway's log says why. Brokers must be Kafka 3.0 or later.", noDetail,
	},

	// Schemas.
	"invalid_record":    {"Refused records that do not fit the schema", "No record of such a batch is written. Show the partner this error, or correct the schema in the registry.", withDetail},
	"records_too_large": {"Refused records that are too large to check or convert", "Lower the client's `batch.size` and `max.request.size`.", withDetail},
	"schema_unavailable": {
		"Delayed, since the topic's schema cannot be fetched",
		"The client is not at fault, and retries. Check the registry and the subject with `headgate validate --connect`.", withDetail,
	},
	"record_withheld": {
		"Sent records without their values",
		"The stored values cannot be decoded or redacted, so they are not shown. Find who writes them to the source topic.", withDetail,
	},
}

// explain falls back on the reason itself, which may come from a newer gateway.
func explain(event, reason string) explanation {
	if e, known := explainBudget(reason); known {
		return e
	}
	if e, known := reasons[reason]; known {
		return e
	}
	return explanation{title: strings.ReplaceAll(event+": "+reason, "_", " "), showDetail: true}
}
