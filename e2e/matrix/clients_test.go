//go:build e2e

package matrix

import (
	"testing"

	"github.com/headgate/headgate/internal/testbed"
)

type client struct {
	// id names its tests, and name its rows.
	id, name string
	// file is the program's source in e2e/clients/matrix. The manual quotes from it.
	file    string
	command func(t *testing.T, file string) []string
	codecs  []string
	// refusal and badPassword are the library's own words for those errors.
	refusal, badPassword string
	// limitations holds, by the id of a check, what the client cannot do against Kafka itself either.
	limitations map[string]limitation
}

type limitation struct {
	// symptom is part of the check's error, both through the gateway and straight at the broker.
	symptom string
	// cell is what the manual says.
	cell string
}

const sources = "../clients/matrix/"

var everyCodec = []string{"gzip", "snappy", "lz4", "zstd"}

var silent = limitation{errSilent.Error(), "it says nothing within " + silence.String()}

var clients = []client{
	{
		id: "java", name: "Java", file: "java/MatrixClient.java", command: java, codecs: everyCodec,
		refusal: "TopicAuthorizationException", badPassword: "SaslAuthenticationException",
	},
	{
		id: "librdkafka", name: "librdkafka (confluent-kafka)", file: "python/with_librdkafka.py", command: python("current"), codecs: everyCodec,
		refusal: "TOPIC_AUTHORIZATION_FAILED", badPassword: "_AUTHENTICATION",
	},
	{
		id: "kcat", name: "kcat", file: "kcat.sh", command: script, codecs: everyCodec,
		refusal: "Topic authorization failed", badPassword: "SASL authentication error",
		limitations: map[string]limitation{scram.id: {"SASL authentication error", "librdkafka before 2.6.1 sends a wrong nonce"}},
	},
	{
		id: "franz-go", name: "franz-go", file: "go/franz.go", command: golang("franz-go"), codecs: everyCodec,
		refusal: "TOPIC_AUTHORIZATION_FAILED", badPassword: "SASL_AUTHENTICATION_FAILED",
	},
	{
		id: "sarama", name: "sarama", file: "go/sarama.go", command: golang("sarama"), codecs: everyCodec,
		refusal: "not authorized to access this topic", badPassword: "SASL Authentication failed",
	},
	{
		id: "kafka-go", name: "kafka-go", file: "go/kafkago.go", command: golang("kafka-go"), codecs: everyCodec,
		refusal: "Topic Authorization Failed", badPassword: "SASL Authentication Failed",
		limitations: map[string]limitation{refusedWrite.id: {"Unknown Topic Or Partition", "it says `Unknown Topic Or Partition`"}},
	},
	{
		id: "kafkajs", name: "KafkaJS", file: "node/client.ts", command: node, codecs: []string{"gzip"},
		refusal: "Not authorized to access topics", badPassword: "KafkaJSSASLAuthenticationError",
	},
	{
		id: "old-python", name: "kafka-python", file: "python/with_kafka_python.py", command: python("old"), codecs: everyCodec,
		refusal: "TopicAuthorizationFailedError", badPassword: "AuthenticationFailedError",
		limitations: map[string]limitation{
			refusedWrite.id: silent, refusedRead.id: silent, badPassword.id: {"NoBrokersAvailable", "it says `NoBrokersAvailable`"},
		},
	},
	{
		id: "kafka-python", name: "kafka-python", file: "python/with_kafka_python.py", command: python("current"), codecs: everyCodec,
		refusal: "TopicAuthorizationFailedError", badPassword: "SaslAuthenticationFailedError",
		limitations: map[string]limitation{refusedRead.id: silent, badPassword.id: silent},
	},
	{
		id: "aiokafka", name: "aiokafka", file: "python/with_aiokafka.py", command: python("current"), codecs: everyCodec,
		refusal: "TopicAuthorizationFailedError", badPassword: "SaslAuthenticationFailed",
		limitations: map[string]limitation{badPassword.id: {"Unable to bootstrap", "it says `Unable to bootstrap`"}},
	},
}

func java(t *testing.T, _ string) []string { return testbed.Java(t, "MatrixClient") }

func script(_ *testing.T, file string) []string { return []string{sources + file} }

func node(t *testing.T, _ string) []string {
	return []string{"node", testbed.Built(t, ".tools/node/client.js", "matrix")}
}

func python(environment string) func(*testing.T, string) []string {
	return func(t *testing.T, file string) []string {
		return []string{testbed.Built(t, ".tools/python-"+environment+"/bin/python", "matrix"), "-B", sources + file}
	}
}

func golang(library string) func(*testing.T, string) []string {
	return func(t *testing.T, _ string) []string {
		return []string{testbed.Built(t, "bin/matrix-go-client", "matrix"), library}
	}
}
