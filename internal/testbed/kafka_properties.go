package testbed

import (
	"fmt"
	"slices"
	"strings"
)

var listenerNames = [kafkaListeners]string{
	Plaintext: "OPEN", TLS: "TLS", MutualTLS: "MUTUAL", SASLOverTLS: "SASL", controller: "CONTROLLER",
}

const sharedProperties = `
controller.listener.names=CONTROLLER
inter.broker.listener.name=OPEN

ssl.keystore.type=PEM
ssl.truststore.type=PEM
listener.name.mutual.ssl.client.auth=required
ssl.principal.mapping.rules=RULE:^.*$/` + Superuser + `/
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:` + Superuser + `

# On, so that tests can show that no client of a gateway triggers it.
auto.create.topics.enable=true
# Leaders move when a test moves them.
auto.leader.rebalance.enable=false
group.initial.rebalance.delay.ms=0
group.consumer.min.heartbeat.interval.ms=500
group.consumer.heartbeat.interval.ms=500
group.share.min.heartbeat.interval.ms=500
group.share.heartbeat.interval.ms=500
# On an overloaded machine a broker can miss the usual 9 s.
broker.session.timeout.ms=30000

offsets.topic.num.partitions=3
transaction.state.log.num.partitions=3
transaction.state.log.min.isr=1
share.coordinator.state.topic.num.partitions=3
share.coordinator.state.topic.min.isr=1
num.network.threads=1
num.io.threads=2
background.threads=2
log.cleaner.dedupe.buffer.size=4194304

# Deleted records leave the disk at once.
log.segment.bytes=67108864
log.initial.task.delay.ms=1000
log.retention.check.interval.ms=1000
log.segment.delete.delay.ms=0
`

// setProperty adds a line to server.properties. Of two lines with the same key, the broker uses the later.
type setProperty func(key string, value any)

func (k *Kafka) properties(id int32) string {
	var text strings.Builder
	text.WriteString(sharedProperties)
	set := func(key string, value any) { fmt.Fprintf(&text, "%s=%v\n", key, value) }
	set("node.id", id)
	k.listenerProperties(id, set)
	set("controller.quorum.voters", "1@"+k.Address(1, controller))
	set("log.dirs", k.LogDir(id))
	set("offsets.topic.replication.factor", k.options.Brokers)
	set("transaction.state.log.replication.factor", k.options.Brokers)
	set("share.coordinator.state.topic.replication.factor", k.options.Brokers)
	k.securityProperties(set)
	if k.machine(id) != nil {
		k.zonedProperties(id, set)
	}
	return text.String() + strings.Join(k.options.Properties, "\n")
}

func (k *Kafka) listenerProperties(id int32, set setProperty) {
	roles, last := "broker", SASLOverTLS
	if id == 1 || k.machine(id) != nil {
		roles, last = "broker,controller", controller
	}
	var listeners []string
	for listener := range last + 1 {
		listeners = append(listeners, listenerNames[listener]+"://"+k.Address(id, listener))
	}

	set("process.roles", roles)
	advertised := slices.Clone(listeners)
	protocols := []string{"OPEN:PLAINTEXT", "TLS:SSL", "MUTUAL:SSL", "SASL:SASL_SSL", "CONTROLLER:PLAINTEXT", "FRONTED:PLAINTEXT"}
	if k.options.Front != "" {
		advertised = append(advertised, "FRONTED://"+k.options.Front)
		listeners = append(listeners, "FRONTED://"+k.BehindFront)
	}
	for i, extra := range k.options.ExtraListeners {
		name := fmt.Sprint("EXTRA", i)
		advertised = append(advertised, fmt.Sprintf("%s://%s:%d", name, extra.Host, extra.Port))
		listeners = append(listeners, name+"://"+brokerAddress(extra.Port))
		protocols = append(protocols, name+":"+extra.Protocol)
		for key, value := range extra.Properties {
			set("listener.name."+strings.ToLower(name)+"."+key, value)
		}
	}
	if len(listeners) > int(last)+1 {
		set("advertised.listeners", strings.Join(advertised, ","))
	}
	set("listener.security.protocol.map", strings.Join(protocols, ","))
	set("listeners", strings.Join(listeners, ","))
}

func (k *Kafka) securityProperties(set setProperty) {
	set("ssl.keystore.location", k.keystore)
	set("ssl.truststore.location", k.Authority.File)
	set("listener.name.sasl.plain.sasl.jaas.config", fmt.Sprintf(
		"org.apache.kafka.common.security.plain.PlainLoginModule required user_%s=%q user_%s=%q;",
		Superuser, Password(Superuser), LimitedUser, Password(LimitedUser)))
	set("connections.max.reauth.ms", k.options.SessionLifetime.Milliseconds())
	if provider := k.options.Provider; provider != nil {
		const oauthbearer = "org.apache.kafka.common.security.oauthbearer."
		set("listener.name.sasl.sasl.enabled.mechanisms", strings.Join(append(Mechanisms(), OAuthBearer), ","))
		set("listener.name.sasl.oauthbearer.sasl.jaas.config", oauthbearer+"OAuthBearerLoginModule required;")
		set("listener.name.sasl.oauthbearer.sasl.server.callback.handler.class", oauthbearer+"OAuthBearerValidatorCallbackHandler")
		set("sasl.oauthbearer.jwks.endpoint.url", provider.Issuer+KeysPath)
		set("sasl.oauthbearer.expected.issuer", provider.Issuer)
		set("sasl.oauthbearer.expected.audience", Audience)
	}
}
