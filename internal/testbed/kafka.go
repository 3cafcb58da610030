package testbed

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// KafkaListener is one of the listeners that every real broker has.
type KafkaListener int

// The listeners. A client of the first three may do anything. On the last, that depends on its user's ACLs.
const (
	Plaintext KafkaListener = iota
	TLS
	MutualTLS
	SASLOverTLS
	controller
	kafkaListeners
)

// The users of a real cluster. Both can authenticate with every mechanism.
const (
	// Superuser may do anything.
	Superuser = "headgate"
	// LimitedUser may do nothing until it is given ACLs.
	LimitedUser = "limited"
)

// KafkaOptions configures a real cluster.
type KafkaOptions struct {
	Brokers int
	// Tuned lets the JVM optimise fully, which costs time at the start and pays off under sustained load.
	Tuned bool
	// Counted has the brokers log each connection, which Accepted needs.
	Counted bool
	// Traced has the brokers log each request.
	Traced bool
	// Provider, unless nil, issues tokens with which its subjects authenticate as the users of those names.
	Provider *Provider
	// SessionLifetime, unless zero, is how long a SASL session lasts before the client must authenticate again.
	SessionLifetime time.Duration
	// Older runs Kafka 3 in place of the current release.
	Older bool
	// Front, unless empty, is the address of a TCP proxy before a single broker. The broker advertises it to the
	// clients that come in at [Kafka.BehindFront].
	Front string
	// Machines, unless nil, has one for each broker, which is then in its zone's rack and a controller too.
	Machines []*Machine
	// Properties override the testbed's own, each as key=value.
	Properties []string
	// ExtraListeners are added to a cluster of a single broker.
	ExtraListeners []ExtraListener
}

// ExtraListener is bound to a port of [BrokerHost], and advertised with Host.
type ExtraListener struct {
	Protocol, Host string
	Port           int
	// Properties are the broker's, for this listener alone.
	Properties map[string]string
}

// Kafka is a real KRaft cluster with the standard authorizer. Its brokers are numbered from 1, and on one machine
// broker 1 is also the only controller.
type Kafka struct {
	// Authority signs the brokers' certificates, and is the one that MutualTLS trusts.
	Authority *Authority
	// Admin talks straight to the cluster.
	Admin *kadm.Client
	// BehindFront is the plaintext listener for the proxy at [KafkaOptions.Front].
	BehindFront string

	t        T
	options  KafkaOptions
	keystore string
	brokers  []*kafkaBroker
}

type kafkaBroker struct {
	*Process

	id        int32
	firstPort int
	logDir    string
}

// KafkaClusterID is the id of every real cluster.
const KafkaClusterID = "SGVhZGdhdGVUZXN0YmVkMQ"

// StartKafka returns when every broker is serving.
func StartKafka(t T, options KafkaOptions) *Kafka {
	t.Helper()
	k := &Kafka{Authority: NewAuthority(t), t: t, options: options}
	pair := k.Authority.issue(BrokerHost)
	k.keystore = writeFile(t, "keystore.pem", slices.Concat(pair.KeyPEM, pair.CertPEM))
	if options.Front != "" {
		k.BehindFront = brokerAddress(FreePorts(t, 1))
	}
	for range options.Brokers {
		k.launch()
	}
	k.Admin = kadm.NewClient(k.Client(t))
	for _, broker := range k.brokers {
		k.awaitServing(broker.id)
	}
	return k
}

// Address returns where a broker has a listener.
func (k *Kafka) Address(id int32, listener KafkaListener) string {
	if machine := k.machine(id); machine != nil {
		return net.JoinHostPort(machine.IP, strconv.Itoa(zonedPort+int(listener)))
	}
	return brokerAddress(k.brokers[id-1].firstPort + int(listener))
}

// Settings returns the cluster's settings for a gateway's configuration. A certificate or a user is for the caller to add.
func (k *Kafka) Settings(listener KafkaListener) Object {
	settings := Object{"bootstrap": []string{k.Address(1, listener)}}
	if listener != Plaintext {
		settings["tls"] = Object{"ca": k.Authority.Reference()}
	}
	return settings
}

// Client returns a client that talks straight to the cluster.
func (k *Kafka) Client(t T, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	return NewClient(t, k.Address(1, Plaintext), options...)
}

// Accepted counts the connections that the brokers have accepted, by their own logs.
func (k *Kafka) Accepted() int {
	accepted := 0
	for _, broker := range k.brokers {
		accepted += strings.Count(broker.Log(), "Accepted connection from")
	}
	return accepted
}

// Log returns what a broker has logged so far.
func (k *Kafka) Log(id int32) string { return k.brokers[id-1].Log() }

// Broker returns a broker's process.
func (k *Kafka) Broker(id int32) *Process { return k.brokers[id-1].Process }

// LogDir returns the folder in which a broker keeps its partitions.
func (k *Kafka) LogDir(id int32) string { return k.brokers[id-1].logDir }

// CreateTopic returns the new topic's id when every broker knows the topic and each partition's leader serves it.
func (k *Kafka) CreateTopic(t T, name string, partitions int32, replicas int16) [16]byte {
	t.Helper()
	return k.CreateTopicWith(t, name, partitions, replicas, nil)
}

// CreateTopicWith is CreateTopic for a topic with settings of its own.
func (k *Kafka) CreateTopicWith(t T, name string, partitions int32, replicas int16, settings map[string]*string) [16]byte {
	t.Helper()
	ctx := Context(t)
	created, err := k.Admin.CreateTopic(ctx, partitions, replicas, settings, name)
	Must(t, err)
	Eventually(t, func() error { return k.everyBrokerKnows(name) })
	Eventually(t, func() error {
		offsets, err := k.Admin.ListEndOffsets(ctx, name)
		return errors.Join(err, offsets.Error())
	})
	return created.ID
}

func (k *Kafka) everyBrokerKnows(topic string) error {
	for _, broker := range k.brokers {
		metadata, err := k.askBroker(broker.id, MetadataRequest(12, topic))
		if err != nil {
			return err
		}
		if err := kerr.ErrorForCode(metadata.Topics[0].ErrorCode); err != nil {
			return err
		}
	}
	return nil
}

// AddBroker starts one more broker, and returns its id when it is serving.
func (k *Kafka) AddBroker() int32 {
	k.t.Helper()
	id := k.launch()
	k.awaitServing(id)
	return id
}

// StopBroker shuts a broker down in the orderly way, which hands its partitions over first.
func (k *Kafka) StopBroker(id int32) {
	k.t.Helper()
	k.brokers[id-1].Stop()
}

// KillBroker ends a broker at once.
func (k *Kafka) KillBroker(id int32) { k.brokers[id-1].Kill() }

// StartBroker returns when a stopped broker is serving again.
func (k *Kafka) StartBroker(id int32) {
	k.t.Helper()
	k.brokers[id-1].start()
	k.awaitServing(id)
}

func (k *Kafka) launch() int32 {
	k.t.Helper()
	id := int32(len(k.brokers) + 1)
	broker := &kafkaBroker{id: id, firstPort: FreePorts(k.t, int(kafkaListeners)), logDir: k.t.TempDir()}
	k.brokers = append(k.brokers, broker)
	properties := writeFile(k.t, "server.properties", k.properties(id))

	k.formatStorage(properties)
	argv := k.java(append(k.jvmOptions(), "kafka.Kafka", properties))
	broker.Process = start(k.t, fmt.Sprint("broker ", id), nil, k.machine(id).Run(argv...)...)
	return id
}

// formatStorage prepares a broker's log folder, with the SCRAM credentials of both users.
func (k *Kafka) formatStorage(properties string) {
	k.t.Helper()
	args := []string{"kafka.tools.StorageTool", "format", "--cluster-id", KafkaClusterID, "--config", properties}
	for _, user := range []string{Superuser, LimitedUser} {
		for _, mechanism := range []string{ScramSHA256, ScramSHA512} {
			args = append(args, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, user, Password(user)))
		}
	}
	Output(k.t, k.java(args)...)
}

func (k *Kafka) jvmOptions() []string {
	options := []string{"-Xmx512m"}
	if k.options.Counted {
		options = append(options, "-Dorg.slf4j.simpleLogger.log.kafka.network.DataPlaneAcceptor=debug")
	}
	if k.options.Traced {
		options = append(options, "-Dorg.slf4j.simpleLogger.log.kafka.request.logger=debug")
	}
	if provider := k.options.Provider; provider != nil {
		options = append(options, AllowProviderURL(provider.Issuer+KeysPath))
	}
	if k.options.Tuned {
		// [Kafka.CPU] subtracts the JIT compiler's threads, which it can do only while they are alive.
		options = append(options, "-XX:TieredStopAtLevel=4", "-XX:-UseDynamicNumberOfCompilerThreads")
	}
	return options
}

// awaitServing asks the broker itself, which lists itself only once the controller has let it in.
func (k *Kafka) awaitServing(id int32) {
	k.t.Helper()
	k.brokers[id-1].await(func() error {
		metadata, err := k.askBroker(id, MetadataRequest(12))
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(metadata.Brokers, func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == id }) {
			return fmt.Errorf("broker %d is not in the cluster", id)
		}
		return nil
	})
}

func (k *Kafka) askBroker(id int32, request *kmsg.MetadataRequest) (*kmsg.MetadataResponse, error) {
	conn, err := Dial(k.Address(id, Plaintext), nil)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return Ask[*kmsg.MetadataResponse](conn, request)
}

func (k *Kafka) java(args []string) []string {
	k.t.Helper()
	if k.options.Older {
		return javaWith(k.t, ".tools/kafka3", args)
	}
	return Java(k.t, args...)
}

// AllowProviderURL is the option without which Kafka's code in a JVM calls no identity provider.
func AllowProviderURL(url string) string {
	return "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=" + url
}

// Java returns the command line of a small, quickly starting JVM that has Kafka's jars and the Java test client.
func Java(t T, args ...string) []string {
	t.Helper()
	return javaWith(t, ".tools/kafka", args)
}

func javaWith(t T, folder string, args []string) []string {
	t.Helper()
	jars := Built(t, folder, "e2e")
	classPath := strings.Join([]string{filepath.Join(jars, "*"), filepath.Join(checkout(t), "bin", "java")}, string(os.PathListSeparator))
	return append([]string{
		"java", "-cp", classPath, "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
	}, args...)
}
